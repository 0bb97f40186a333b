package hdf5store

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/hdf5"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/numeric/kernel"
	"github.com/gozarr/zarr/nd"
)

// checkAvailable fails if the filter needs a codec that this program lacks.
func (f filter) checkAvailable() error {
	entry := registry.Lookup(f.spec.Name, 3)
	if f.spec.Name == "" || entry.Factory != nil && (entry.Load == nil || entry.Load() == nil) {
		return nil
	}
	_, err := codec.Bind(f.spec, bytesOfSize(-1))
	return err
}

// canBeCodecs reports whether filters can be an array's codecs. Each then needs an encoder that loses
// nothing, since a chunk that has skipped some must reach the codecs with all of them applied.
func canBeCodecs(filters []filter, elementSize int) bool {
	for i, f := range filters {
		if f.decode != nil || f.ID == filterZFP || f.ID == filterBlosc2 {
			return false
		}
		getsElements := i == 0 || i == 1 && filters[0].ID == filterShuffle
		if f.ID == filterSzip && (!getsElements || !szipKeepsAll(f.spec, elementSize)) {
			return false
		}
	}
	return true
}

// szipKeepsAll reports whether szip has valid settings, under which each element is a pixel with all its bits.
func szipKeepsAll(spec codec.Spec, elementSize int) bool {
	bound, err := bind(spec, bytesOfSize(elementSize))
	checker, ok := bound.(codec.EncodeChecker)
	return err == nil && ok && checker.CheckEncode() == nil && spec.Config["bits_per_pixel"] == 8*elementSize
}

// bytesOfSize is the input of a codec that needs to know no more. A size of -1 is unknown.
func bytesOfSize(size int) codec.Input {
	return codec.Input{Format: 3, DType: nd.Uint8, Encoded: true, Size: size}
}

func bind(spec codec.Spec, in codec.Input) (codec.BytesToBytes, error) {
	bound, err := codec.Bind(spec, in)
	if err != nil {
		return nil, err
	}
	stage, ok := bound.(codec.BytesToBytes)
	if !ok {
		return nil, unsupported("the codec %q has been replaced by one that takes no bytes", spec.Name)
	}
	return stage, nil
}

// stage undoes one filter, into room bytes.
type stage struct {
	id, room int
	decode   func(dst, src []byte) ([]byte, error)
}

// stages binds the filters that a chunk has not skipped. HDF5 skips one that cannot work, whatever its settings.
func stages(filters []filter, skipped uint32, size int) ([]stage, error) {
	var found []stage
	room, most := size, 2*size+1<<20
	for i, f := range filters {
		switch {
		case skipped>>i&1 != 0:
			continue
		case f.decode != nil:
			decode := func(dst, src []byte) ([]byte, error) { return f.decode(dst, src, f.Values) }
			found = append(found, stage{f.ID, room, decode})
			room += hdf5.ScaleOffsetOverhead
			if f.spec.Name != "" {
				room = most // an image may be larger than its samples
			}
		case f.spec.Name != "":
			bound, err := bind(f.spec, bytesOfSize(-1))
			if err != nil {
				return nil, fmt.Errorf("HDF5 filter %d: %w", f.ID, err)
			}
			found = append(found, stage{f.ID, room, bound.Decode})
			room, _ = bound.EncodedBound(room)
		default:
			continue
		}
		room = min(room, most)
	}
	return found, nil
}

// unfilter undoes the filters that a chunk has not skipped. It must come to size bytes, which may lie in data.
func unfilter(filters []filter, skipped uint32, data []byte, size int) ([]byte, error) {
	undo, err := stages(filters, skipped, size)
	if err != nil {
		return nil, err
	}
	for _, s := range slices.Backward(undo) {
		data, err = s.decode(make([]byte, s.room), data)
		if err != nil {
			return nil, fmt.Errorf("%w: HDF5 filter %d: %w", errs.ErrDamaged, s.id, err)
		}
	}
	if len(data) != size {
		return nil, fmt.Errorf("%w: the chunk has %d bytes where %d belong", errs.ErrDamaged, len(data), size)
	}
	return data, nil
}

// apply filters data as HDF5 would have.
func (f filter) apply(data []byte) ([]byte, error) {
	// Two codecs refuse to write what HDF5 does, since Python's cannot read it:
	// bytes left over after a shuffle, and LZF without its size before it.
	spec, header := f.spec, 0
	switch f.ID {
	case filterBitGroom, filterBitRound:
		return data, nil
	case filterShuffle:
		size, err := spec.Config.Int("elementsize", 1)
		if err != nil || size > len(data) {
			return data, err
		}
		shuffled := make([]byte, len(data))
		kernel.Shuffle(shuffled, data, size)
		return shuffled, nil
	case filterLZF:
		spec.Config, header = codec.Config{"header": true}, 4
	}
	bound, err := bind(spec, bytesOfSize(len(data)))
	if err != nil {
		return nil, err
	}
	room, _ := bound.EncodedBound(len(data))
	data, err = bound.Encode(make([]byte, 0, room), data)
	if err != nil {
		return nil, err
	}
	return data[header:], nil
}
