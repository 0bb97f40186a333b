package layout

import (
	"fmt"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/registry"
)

// forArray returns those of the extents that bear on one array of several.
func (e Extents) forArray(spec zarr.Spec) (own Extents) {
	if e.Names == nil && len(e.Values) == len(spec.Shape) && len(e.Values) > 0 {
		return e
	}
	for i, name := range e.Names {
		if slices.Contains(spec.Dims, name) {
			own.Names, own.Values = append(own.Names, name), append(own.Values, e.Values[i])
		}
	}
	return own
}

// CheckUsed refuses the extents of a flag if some of them bear on none of the arrays.
func CheckUsed(flag string, e Extents, arrays []zarr.Spec) error {
	if len(e.Values) == 0 {
		return nil
	}
	if len(arrays) == 1 {
		if _, err := e.Resolve(arrays[0].Dims, arrays[0].Shape, nil); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	for _, name := range e.Names {
		if !slices.ContainsFunc(arrays, func(s zarr.Spec) bool { return slices.Contains(s.Dims, name) }) {
			return fmt.Errorf("%s: no array has an axis named %q", flag, name)
		}
	}
	if !slices.ContainsFunc(arrays, func(s zarr.Spec) bool { return e.forArray(s).Given() }) {
		return fmt.Errorf("%s: no array has rank %d", flag, len(e.Values))
	}
	return nil
}

// Change gives an existing array's spec other chunks, shards or compressors, as
// far as they are given and bear on it. Shards that are not mentioned stay if
// the new chunks divide them, and otherwise go.
func Change(spec *zarr.Spec, chunks, shards Extents, compressor []codec.Spec) (err error) {
	unshard := shards.Given() && len(shards.Values) == 0
	chunks, shards = chunks.forArray(*spec), shards.forArray(*spec)
	if spec.Chunks == nil && spec.Edges == nil && len(spec.Shape) > 0 {
		return choose(spec, chunks, shards, compressor)
	}
	if recut := chunks.Given() || shards.Given(); recut || unshard || compressor != nil {
		if err := (*metadata.Spec)(spec).Simplify(recut); err != nil {
			return err
		}
	}
	if compressor != nil {
		spec.Codecs = append(withoutCompressors(*spec), compressor...)
	}
	whole := slices.Clone(spec.Shape)
	for i := range whole {
		whole[i] = max(whole[i], 1)
	}
	if chunks.Given() {
		spec.Chunks, err = chunks.Resolve(spec.Dims, whole, spec.Chunks)
		if err != nil {
			return fmt.Errorf("--chunks: %w", err)
		}
	}
	if unshard || !divides(spec.Chunks, spec.Shards) && !shards.Given() {
		spec.Shards = nil
	}
	if !shards.Given() {
		return nil
	}
	current := slices.Clone(spec.Chunks)
	for i, chunk := range spec.Chunks {
		whole[i] = ((whole[i]-1)/chunk + 1) * chunk
		if spec.Shards != nil && spec.Shards[i]%chunk == 0 {
			current[i] = spec.Shards[i]
		}
	}
	spec.Shards, err = shards.Resolve(spec.Dims, whole, current)
	if err != nil {
		return fmt.Errorf("--shards: %w", err)
	}
	for i, shard := range spec.Shards {
		// A short coordinate is often one chunk of its own length.
		if shard%spec.Chunks[i] != 0 && spec.Chunks[i] >= spec.Shape[i] && !chunks.Given() {
			spec.Chunks[i] = shard
		}
	}
	if !divides(spec.Chunks, spec.Shards) {
		return fmt.Errorf("--shards: the chunk shape %v does not divide the shard shape %v; give --chunks that do", spec.Chunks, spec.Shards)
	}
	return nil
}

// choose is Change for an array that has no chunks to start from. The axes that
// --chunks does not name are cut only as far as the named ones leave a chunk too large.
func choose(spec *zarr.Spec, chunks, shards Extents, compressor []codec.Spec) (err error) {
	if compressor != nil {
		spec.Codecs = append(withoutCompressors(*spec), compressor...)
	}
	*spec, err = Complete(*spec, chunks, shards)
	if err != nil || chunks.Names == nil || shards.Given() {
		return err
	}
	var free []int
	for axis, name := range spec.Dims {
		if !slices.Contains(chunks.Names, name) && spec.Shape[axis] > 0 {
			free = append(free, axis)
			spec.Chunks[axis] = spec.Shape[axis]
		}
	}
	(*metadata.Spec)(spec).CutChunks(free)
	return nil
}

func divides(chunks, shards []int) bool {
	return slices.EqualFunc(chunks, shards, func(chunk, shard int) bool { return shard%chunk == 0 })
}

// withoutCompressors returns the codecs that shape or filter the values.
func withoutCompressors(spec zarr.Spec) []codec.Spec {
	return slices.DeleteFunc(append([]codec.Spec{}, spec.Codecs...), func(c codec.Spec) bool {
		kind := registry.Lookup(c.Name, 3).Kind
		keep := kind == registry.Filter || kind == registry.Serializer || c.Name == metadata.BytesName || c.Name == metadata.TransposeName
		return !keep
	})
}
