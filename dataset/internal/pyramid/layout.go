package pyramid

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
)

// A viewer fetches a screen of planes, or three cuts through a volume, in some tens of chunks.
// Shards keep the files few, and the blocks of a job small. These are the extents of z, y and x.
var (
	planeChunks, planeShards   = []int{1, 512, 512}, []int{1, 2048, 2048}
	volumeChunks, volumeShards = []int{64, 64, 64}, []int{64, 256, 256}
)

// valueAttrs say what the values mean, and so hold for every level. The source's other attributes stay with the first.
var valueAttrs = []string{"scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned", "units", "photometric", "colormap"}

// Layout says how the levels of a pyramid are stored.
type Layout struct {
	Format int
	// Change, unless nil, edits the spec of each level, whose path begins with Dir.
	Change func(path string, spec *metadata.Spec) error
	Dir    string
	// Growing is true if the length of the first axis is not known yet.
	Growing bool
}

// Spec returns the checked spec of a level. No chunk or shard is larger than the level needs.
func (p *Pyramid) Spec(level int, l Layout) (metadata.Spec, error) {
	shape := p.Shapes[level]
	spec := metadata.Spec{
		Shape: slices.Clone(shape), DType: p.source.DType, Fill: p.source.Fill,
		Dims: ome.Names(p.Image.Axes), Attrs: p.levelAttrs(level), Format: l.Format,
	}
	// Viewers need absent chunks to have a value.
	if fill, ok := spec.Fill.(nd.Fill); spec.Fill == nil || ok && fill.IsNull() {
		zero, err := nd.FillFromBits(spec.DType, make([]byte, spec.DType.Size()))
		if err != nil {
			return spec, err
		}
		spec.Fill = zero
	}
	spec.Chunks, spec.Shards = p.defaultExtents()
	if l.Format == 2 {
		spec.Shards, spec.Keys = nil, "0/0"
	}
	if l.Change != nil {
		if err := l.Change(keypath.Join(l.Dir, p.Image.Levels[level].Path), &spec); err != nil {
			return spec, err
		}
	}
	switch {
	case !slices.Equal(spec.Shape, shape):
		return spec, fmt.Errorf("%w: a level keeps the shape %v", nd.ErrShape, shape)
	case spec.DType != p.source.DType:
		return spec, fmt.Errorf("%w: a level keeps the type %v", nd.ErrType, p.source.DType)
	case spec.Format != l.Format:
		return spec, fmt.Errorf("%w: the format of a pyramid is set by the option Format", fs.ErrInvalid)
	case spec.Edges != nil:
		return spec, fmt.Errorf("%w: the levels of a pyramid need regular chunks", fs.ErrInvalid)
	}
	if _, err := handle.Describe(spec); err != nil {
		return spec, errs.In("the target's layout", metadata.WithoutDocument(err))
	}
	return clipped(spec, l.Growing), nil
}

func (p *Pyramid) levelAttrs(level int) metadata.Doc {
	attrs := metadata.CloneDoc(p.source.Attrs)
	for key := range attrs {
		// The image states a TIFF's pixel sizes and channels, and only its statement follows a change or a subset.
		isStated := key == "pixel_size" || key == "pixel_unit" || p.Image.Channels != nil && slices.Contains(ome.ChannelAttrs, key)
		if isStated || level > 0 && !slices.Contains(valueAttrs, key) {
			delete(attrs, key)
		}
	}
	return attrs
}

// defaultExtents takes an image for a volume if its z is as fine as y, and deep enough to be cut across.
func (p *Pyramid) defaultExtents() (chunks, shards []int) {
	const leastDepth = 32
	im, shape := p.Image, p.Shapes[0]
	rank := len(shape)
	last, lastShards := planeChunks, planeShards
	if halvedAxes(im.Axes, im.Levels[0].Scale) == 3 && shape[rank-3] >= leastDepth {
		last, lastShards = volumeChunks, volumeShards
	}
	ones := slices.Repeat([]int{1}, rank)
	return slices.Concat(ones, last)[len(last):], slices.Concat(ones, lastShards)[len(last):]
}

// clipped returns a spec whose chunks and shards are no larger than its shape needs, if its codecs allow that.
func clipped(spec metadata.Spec, growing bool) metadata.Spec {
	small := spec
	small.Chunks, small.Shards = slices.Clone(spec.Chunks), slices.Clone(spec.Shards)
	for axis, chunk := range spec.Chunks {
		if axis == 0 && growing {
			continue
		}
		length := max(spec.Shape[axis], 1)
		small.Chunks[axis] = min(chunk, length)
		if spec.Shards != nil {
			small.Shards[axis] = small.Chunks[axis] * min(spec.Shards[axis]/chunk, (length-1)/chunk+1)
		}
	}
	if _, err := handle.Describe(small); err != nil {
		return spec
	}
	return small
}
