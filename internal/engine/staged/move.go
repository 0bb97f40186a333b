package staged

import (
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/device"
	"github.com/gozarr/zarr/nd"
)

// A device cannot gather or scatter. Values at listed places are picked out of,
// or put into, those windows of the device view that have any, on the host.
const windowSize = 256 << 10

// window is a run of the device view along one axis.
type window struct {
	start, extent int
	// inWindow and inPiece pair the listed places in it. They are nil if the run is the piece's own.
	inWindow, inPiece []int
}

// windows returns the windows on each axis of the device view, of which any
// combination has at most limit elements or one listed place on each axis.
func (p piece) windows(shape []int, limit int) (windows [][]window, largest int) {
	var places []place
	for i, axis := range p.Axes {
		if !axis.Dropped && len(places) < len(shape) {
			places = append(places, p.places[i])
		}
	}
	windows, largest = make([][]window, len(shape)), 1
	for i, extent := range p.Shape() {
		if places[i].list == nil {
			windows[i], largest = []window{{start: places[i].first, extent: extent}}, largest*extent
		}
	}
	for i, at := range slices.Backward(places) {
		if at.list == nil {
			continue
		}
		extent, byStart := min(max(limit/largest, 1), shape[i]), map[int]window{}
		for n, index := range at.list {
			start := index - index%extent
			w := byStart[start]
			byStart[start] = window{start, min(extent, shape[i]-start), append(w.inWindow, index-start), append(w.inPiece, n)}
		}
		windows[i], largest = slices.Collect(maps.Values(byStart)), largest*extent
	}
	return windows, largest
}

// move copies a piece's packed values between the host and their places in the device view.
func (p piece) move(onHost, all nd.View, memory device.Memory, upload bool) error {
	t := onHost.DType()
	windows, largest := p.windows(all.Shape(), windowSize/t.Size())
	listed := slices.ContainsFunc(p.places, func(at place) bool { return at.list != nil })
	var scratch []byte
	if listed {
		b, giveBack, err := memory.Stage(largest * t.Size())
		if err != nil {
			return err
		}
		defer giveBack()
		scratch = b
	}
	rank := all.Rank()
	counts := make([]int, rank)
	start, extents := make([]int, rank), make([]int, rank)
	chosen := make([]window, rank)
	for i := range counts {
		counts[i] = len(windows[i])
	}
	for choice := range grid.Each(make([]int, rank), counts) {
		for i, n := range choice {
			chosen[i] = windows[i][n]
			start[i], extents[i] = chosen[i].start, chosen[i].extent
		}
		onDevice, err := all.Slice(nd.Box(start, extents))
		switch {
		case err != nil:
		case listed:
			err = moveListed(onHost, onDevice, chosen, scratch, upload)
		case upload:
			err = nd.Copy(onDevice, onHost)
		default:
			err = nd.Copy(onHost, onDevice)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func moveListed(onHost, onDevice nd.View, windows []window, scratch []byte, upload bool) error {
	copied, err := nd.HostBuffer(scratch).View(onHost.DType(), onDevice.Shape()...)
	if err != nil {
		return err
	}
	values, err := onHost.Bytes()
	if err != nil {
		return err
	}
	job := strided.Job{Dst: strided.Elements{Bytes: values}, Src: strided.Elements{Bytes: scratch}}
	job.Spans = []strided.Span{{Len: onHost.DType().Size()}}
	pieceStrides, windowStrides := onHost.Strides(), copied.Strides()
	covered := true
	for i, w := range windows {
		a := strided.Axis{Count: w.extent, Dst: pieceStrides[i], Src: windowStrides[i], DstAt: w.inPiece, SrcAt: w.inWindow}
		if w.inPiece != nil {
			a.Count = len(w.inPiece)
		}
		if upload {
			a.Dst, a.Src = a.Src, a.Dst
			a.DstAt, a.SrcAt = a.SrcAt, a.DstAt
		}
		job.Axes, covered = append(job.Axes, a), covered && a.Count == w.extent
	}
	if !upload || !covered {
		if err := nd.Copy(copied, onDevice); err != nil {
			return err
		}
	}
	if !upload {
		job.Run()
		return nil
	}
	job.Dst, job.Src = job.Src, job.Dst
	job.Run()
	return nd.Copy(onDevice, copied)
}
