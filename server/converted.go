package server

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const (
	// A file's chunks are served as they are cut if their sizes lie between these.
	leastChunkBytes, mostChunkBytes = 32 << 10, 16 << 20
	// cacheBytes holds decoded chunks of the file that several served chunks share.
	cacheBytes = 128 << 20
	// stringBytes is a guess at an element of no fixed size.
	stringBytes = 64
)

// converted is a file of another format. Few readers have its codecs, so its chunks are decoded for each request.
type converted struct {
	file      store.Store
	documents *stored
	arrays    map[string]convertedArray
}

type convertedArray struct {
	source *handle.Node
	served *metadata.Node
}

func isForeign(st store.Store) bool {
	_, is := store.As[virtual.Foreign](st)
	return is || store.TraitsOf(st).FixedLayout
}

func newConverted(ctx context.Context, file store.Store, dir string, warn func(string)) (*converted, error) {
	tree, err := nodetree.Load(ctx, file, dir)
	if err != nil {
		return nil, err
	}
	meaning := convention.New(tree.Metadata())
	if err := virtual.NameOmissions(ctx, file, dir, true, meaning.Notef); err != nil {
		return nil, err
	}
	c := &converted{file: file, arrays: map[string]convertedArray{}}
	documents, cache := store.Memory(), pipeline.NewCache(cacheBytes)
	for _, m := range tree {
		to := convention.Target{Format: tree[0].Format, InGroup: m.Rel != ""}
		var served *metadata.Node
		if m.Array == nil {
			served, err = metadata.Build(m.Rel, to.Format, nil, m.Attrs)
		} else if served, err = describe(ctx, m, meaning, to); err == nil {
			err = c.add(m, served, cache)
		}
		if err != nil && m.Rel != "" && m.Array != nil {
			meaning.Notef(m.Rel, "left out: %v", err)
			continue
		}
		if err != nil {
			return nil, errs.In(m.Rel, err)
		}
		if err := hierarchy.PutDocs(ctx, documents, m.Rel, served.Docs); err != nil {
			return nil, err
		}
	}
	for _, warning := range meaning.Warnings() {
		warn(warning)
	}
	c.documents, err = newStored(ctx, documents, "", warn)
	return c, err
}

func (c *converted) add(m nodetree.Member, served *metadata.Node, cache *pipeline.Cache) (err error) {
	a := convertedArray{source: m.Node, served: served}
	if !slices.Equal(m.ChunkShape(), served.Spec().Chunks) {
		options := m.Options
		options.Cache = cache
		if a.source, err = handle.New(m.Store, m.Path, m.Node.Node, options); err != nil {
			return err
		}
	}
	c.arrays[m.Rel] = a
	return nil
}

// describe returns an array as it is served.
func describe(ctx context.Context, m nodetree.Member, meaning *convention.Dataset, to convention.Target) (*metadata.Node, error) {
	if m.Unreadable != nil {
		return nil, m.Unreadable
	}
	spec := m.Spec()
	if spec.Format != to.Format {
		spec = meaning.Convert(m.Rel, m.Node.Node, to)
	}
	spec.Codecs = []codec.Spec{}
	spec.Keys = ""
	spec.Chunks, spec.Shards, spec.Edges = m.ChunkShape(), nil, nil
	file, isFile := store.As[virtual.Foreign](m.Store)
	size := bytesOf(spec.DType, spec.Chunks)
	if !isFile || file.HasArbitraryChunks(ctx, m.Path) || size < leastChunkBytes || size > mostChunkBytes {
		spec.Chunks = nil
	}
	return handle.Describe(spec)
}

func bytesOf(t nd.DType, shape []int) int {
	size := t.Size()
	if size <= 0 {
		size = stringBytes
	}
	return blocks.Product(append([]int{size}, shape...))
}

func (c *converted) open(ctx context.Context, key string, first store.Range) (*content, error) {
	for _, dir := range keypath.Ancestors(key) {
		a, found := c.arrays[dir]
		if !found || isDocument(key) {
			continue
		}
		array, rel := a.served.Array, keypath.Relative(dir, key)
		coords, isChunk := array.Keys.Parse(rel, len(array.Shape))
		if !isChunk || !array.Grid.Has(coords, array.Shape) {
			return nil, fs.ErrNotExist
		}
		return c.openChunk(ctx, a, rel, coords)
	}
	return c.documents.open(ctx, key, first)
}

func (c *converted) openChunk(ctx context.Context, a convertedArray, key string, coords []int) (*content, error) {
	// The values, their encoded form and the answer are held together, beside a chunk of the file.
	t := a.served.Array.DType
	need := 3*bytesOf(t, a.served.Spec().Chunks) + 2*min(bytesOf(t, a.source.ChunkShape()), answerBytes)
	release, err := c.documents.makeRoom(ctx, need)
	if err != nil {
		return nil, err
	}
	data, err := a.encode(ctx, key, coords)
	if file, isFile := store.As[virtual.Foreign](c.file); isFile {
		err = errors.Join(err, file.CheckUnchanged(ctx))
	}
	if err != nil {
		release()
		return nil, notAbsent(err)
	}
	return inMemory(data, release), nil
}

// encode returns the chunk with a key and those coordinates.
func (a convertedArray) encode(ctx context.Context, key string, coords []int) ([]byte, error) {
	options := handle.Defaults()
	options.KeepFill = true
	memory := store.Memory()
	target, err := handle.Unpublished(memory, "", a.served, options)
	if err != nil {
		return nil, err
	}
	cells := blocks.CellsOf(target)
	box := cells.Box(cells.Holding(coords))
	values, err := nd.New(a.served.Array.DType, box.Shape...)
	if err != nil {
		return nil, err
	}
	if err := blocks.Whole(a.source).Read(ctx, box, values, mostChunkBytes); err != nil {
		return nil, err
	}
	if err := blocks.Whole(target).Write(ctx, box, values, mostChunkBytes); err != nil {
		return nil, err
	}
	return objects.Read(ctx, memory, key, options.MaxChunkBytes)
}

func (c *converted) isGarbled(key string) bool { return c.documents.isGarbled(key) }
