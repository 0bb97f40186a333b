package tiffstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const (
	// PlaneImage is the path of the image in a store that [AsPlane] returns.
	PlaneImage = "0"
	// PlaneAxis is the name of that image's first axis, and the path of its coordinate.
	PlaneAxis = "file"
)

// plane is a series with one more axis in front, of length 1.
type plane struct {
	virtual.Foreign
	// from is the path that was given, and series that of the array in the file.
	from, series string
	documents    *store.MemoryStore
	// version is that of the file.
	version store.Version
}

// AsPlane returns a group that has a TIFF's image at one position of a new first axis, so that files can be joined along it.
// path is that of a series, or "" for the only one. The chunks are those of the file.
func AsPlane(ctx context.Context, st store.Store, path string, position int64) (store.Store, error) {
	file, isFile := store.As[virtual.Foreign](st)
	if !isFile {
		return nil, errNoSeries
	}
	p := &plane{Foreign: file, from: path, series: path, documents: store.Memory()}
	if path == "" {
		p.series = "0"
		if hasSecond, err := hierarchy.Exists(ctx, file, "1"); err != nil {
			return nil, err
		} else if hasSecond {
			return nil, fmt.Errorf("%w: it has several images; name one in each file, as in '*.tif/0'", errs.ErrNodeType)
		}
	}
	series, err := hierarchy.Load(ctx, file, p.series)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (series.Array == nil || !ome.IsTIFFSeries(series.Attrs)) {
		return nil, errNoSeries
	}
	if err != nil {
		return nil, err
	}
	document, err := file.Open(ctx, keypath.Join(p.series, metadata.NodeV3), store.Range{})
	if err != nil {
		return nil, err
	}
	p.version = document.Version()
	if err := document.Close(); err != nil {
		return nil, err
	}
	return p, p.describe(ctx, series, position)
}

var errNoSeries = fmt.Errorf("%w: only the images of TIFF files can be stacked", errs.ErrNodeType)

func (p *plane) describe(ctx context.Context, series *metadata.Node, position int64) error {
	root, err := hierarchy.Load(ctx, p.Foreign, "")
	if err != nil {
		return err
	}
	image, err := withPlaneAxis(series.Spec()).Node(PlaneImage)
	if err != nil {
		return err
	}
	// The coordinate has no chunk, so its one value is the fill value.
	spec := metadata.Spec{Format: 3, Shape: []int{1}, Chunks: []int{1}, DType: nd.Int64, Dims: []string{PlaneAxis}, Fill: position, Codecs: plainCodecs(false)}
	coordinate, err := spec.Node(PlaneAxis)
	if err != nil {
		return err
	}
	for path, n := range map[string]*metadata.Node{"": root, PlaneImage: image, PlaneAxis: coordinate} {
		if err := hierarchy.PutDocs(ctx, p.documents, path, n.Docs); err != nil {
			return err
		}
	}
	return nil
}

func withPlaneAxis(spec metadata.Spec) metadata.Spec {
	spec.Shape = slices.Insert(spec.Shape, 0, 1)
	spec.Chunks = slices.Insert(spec.Chunks, 0, 1)
	spec.Dims = slices.Insert(spec.Dims, 0, PlaneAxis)
	// Of a TIFF's codecs, only the predictors count axes.
	for _, c := range spec.Codecs {
		if axis, err := strconv.Atoi(fmt.Sprint(c.Config["axis"])); err == nil {
			c.Config["axis"] = axis + 1
		}
	}
	return spec
}

// Open implements [store.Store].
func (p *plane) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if coords, isChunk := strings.CutPrefix(key, PlaneImage+"/c/0/"); isChunk {
		return p.Foreign.Open(ctx, p.series+"/c/"+coords, first)
	}
	document, err := p.documents.Open(ctx, key, first)
	if err != nil {
		return nil, err
	}
	return versioned{document, p.version}, nil
}

// versioned is a document that changes when its file does.
type versioned struct {
	store.Object
	version store.Version
}

func (v versioned) Version() store.Version { return v.version }

// List implements [store.Lister], but only for the members of the group.
func (p *plane) List(ctx context.Context, dir string, recursive bool) iter.Seq2[store.Entry, error] {
	if recursive || dir != "" {
		return func(yield func(store.Entry, error) bool) { yield(store.Entry{}, errs.ErrCannotList) }
	}
	return p.documents.List(ctx, "", false)
}

// Traits are those of the file.
func (p *plane) Traits() store.Traits { return store.TraitsOf(p.Foreign) }

// HasArbitraryChunks implements [virtual.Foreign].
func (p *plane) HasArbitraryChunks(ctx context.Context, path string) bool {
	return path == PlaneImage && p.Foreign.HasArbitraryChunks(ctx, p.series)
}

// Omissions implements [virtual.Foreign].
func (p *plane) Omissions(ctx context.Context, _ string, deep bool) ([]virtual.Omission, error) {
	return p.Foreign.Omissions(ctx, p.from, deep)
}
