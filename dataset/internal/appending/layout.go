package appending

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
)

const (
	// growingBytes is about how much of an array the chunks at its end hold. Each append rewrites those.
	growingBytes = 1 << 20
	// assumedTextBytes stands for the size of a string.
	assumedTextBytes = 32
)

// growingLayout returns the layout of a new target, whose chunks suit the length that it will reach and not that of its
// first source. Along the axis they are no shorter than the source's. then may be nil, and has the last word.
func growingLayout(sources nodetree.Tree, axis matching.Axis, then func(string, *metadata.Spec) error) func(string, *metadata.Spec) error {
	arrays := sources.Arrays()
	// Some conventions want one length for all arrays, so the one with the largest steps decides.
	isShared := convention.New(sources.Metadata()).CutsAlike(axis.Name)
	fewest, longest := growingBytes, 1
	for _, n := range arrays {
		if along := axis.In(n.Array); isShared && along >= 0 {
			fewest = min(fewest, stepsPerChunk(n.Array, along))
			longest = max(longest, n.ChunkShape()[along])
		}
	}
	return func(path string, spec *metadata.Spec) error {
		n := arrays[path]
		if n != nil && axis.In(n.Array) >= 0 && !slices.ContainsFunc(n.Array.Codecs, metadata.IsLossy) {
			along := axis.In(n.Array)
			steps := stepsPerChunk(n.Array, along)
			if isShared {
				steps = max(fewest, longest)
			}
			lengthen(spec, along, steps)
		}
		if then == nil {
			return nil
		}
		return then(path, spec)
	}
}

// stepsPerChunk returns the largest power of two of an array's steps that fits growingBytes, or 1.
func stepsPerChunk(a *metadata.Array, axis int) int {
	step := slices.Clone(a.Shape)
	step[axis] = cmp.Or(a.DType.Size(), assumedTextBytes)
	steps := max(growingBytes/max(blocks.Product(step), 1), 1)
	return 1 << (bits.Len(uint(steps)) - 1)
}

// lengthen gives chunks at least some length along an axis, unless the codecs suit only their present shape.
func lengthen(spec *metadata.Spec, axis, steps int) {
	longer := *spec
	if longer.Simplify(true) != nil {
		return
	}
	if longer.Chunks == nil {
		first := longer
		first.Shape = slices.Clone(spec.Shape)
		first.Shape[axis] = steps
		described, err := handle.Describe(first)
		if err != nil {
			return
		}
		longer.Chunks = described.Spec().Chunks
	}
	longer.Chunks, longer.Shards = slices.Clone(longer.Chunks), slices.Clone(longer.Shards)
	chunk := max(longer.Chunks[axis], steps)
	longer.Chunks[axis] = chunk
	if longer.Shards != nil {
		longer.Shards[axis] = (longer.Shards[axis] + chunk - 1) / chunk * chunk
	}
	if _, err := handle.Describe(longer); err == nil {
		*spec = longer
	}
}
