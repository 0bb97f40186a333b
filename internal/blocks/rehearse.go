package blocks

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// MayRefuse reports false if the codecs are all known to encode any values of their type.
func MayRefuse(codecs []codec.Spec) bool {
	return slices.ContainsFunc(codecs, func(c codec.Spec) bool {
		if c.Name == pipeline.ShardingName {
			inner, err := pipeline.ParseSharding(c.Config)
			return err != nil || MayRefuse(inner.Codecs)
		}
		return !slices.Contains([]string{
			"bytes", "transpose", "vlen-bytes", "shuffle", "blosc", "zstd", "gzip", "zlib", "lz4", "bz2", "lzma", "crc32c",
		}, strings.TrimPrefix(c.Name, "numcodecs."))
	})
}

// Discarding is a store that takes every change and keeps none.
type Discarding struct{ store.Store }

// Put implements store.Writer.
func (Discarding) Put(context.Context, string, []byte, store.Condition) error { return nil }

// Delete implements store.Writer.
func (Discarding) Delete(context.Context, string, store.Condition) error { return nil }

// Traits are those of the store within.
func (d Discarding) Traits() store.Traits { return store.TraitsOf(d.Store) }

// List implements store.Lister.
func (d Discarding) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	return objects.List(ctx, d.Store, dir, recursive)
}

// Rehearse encodes the input as [Write] would, if the array's codecs may refuse a
// value, and stores nothing. It leaves the input at its start.
func Rehearse(ctx context.Context, a *zarr.Array, sel nd.Selection, in *Input, l Limits) error {
	if !MayRefuse(a.Spec().Codecs) {
		return nil
	}
	trial, err := zarr.Open(ctx, Discarding{a.Store()}, a.Path())
	if err != nil {
		return err
	}
	defer in.Rewind()
	return Write(ctx, trial, sel, in, l, func(int) {})
}
