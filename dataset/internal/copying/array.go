package copying

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Array is one array of a copy.
type Array struct {
	// Rel is its path below the source.
	Rel    string
	Target *handle.Node
	// AsStored is true if its objects keep their bytes.
	AsStored bool
	*blocks.Transfer

	source *handle.Node
	survey *job.Survey
	// tallies is the store of Target.
	tallies *tallyingStore
}

// addNode returns the target's metadata for one node. What does not change is kept word for word.
func (j *Job) addNode(source job.Member) (kept *metadata.Node, err error) {
	kept = new(*source.Node.Node)
	kept.Docs = maps.Clone(kept.Docs)
	if !j.verbatim {
		if kept, err = metadata.Standardize(source.Path, kept); err != nil {
			return nil, err
		}
	}
	switch {
	case source.Array != nil:
		return j.addArray(source, kept)
	case source.Format != j.Format || source.Docs == nil:
		return metadata.Build(source.Rel, j.Format, nil, source.Attrs)
	}
	return kept, nil
}

func (j *Job) addArray(source job.Member, target *metadata.Node) (*metadata.Node, error) {
	old := source.Spec()
	spec, err := j.targetSpec(source)
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(spec, old) {
		if target, err = describeTarget(spec); err != nil {
			return nil, err
		}
	}
	a := &Array{Rel: source.Rel, source: source.Node, tallies: newTallyingStore(j.dst)}
	spec = inTermsOf(target, spec, old)
	a.AsStored = storesAlike(spec, old) && job.ReadAlike(source.Array.Fill, target.Array.Fill, old.DType)
	if lossless, changed := withoutLossyCodecs(spec, old); changed && !a.AsStored {
		if target, err = describeTarget(lossless); err != nil {
			return nil, err
		}
	}
	a.Target, err = handle.Unpublished(a.tallies, keypath.Join(j.root, source.Rel), target, handle.Defaults())
	j.arrays = append(j.arrays, a)
	return target, err
}

func describeTarget(spec metadata.Spec) (*metadata.Node, error) {
	target, err := handle.Describe(spec)
	return target, errs.In("the target's layout", err)
}

// targetSpec returns an array's spec in the target's format and layout.
func (j *Job) targetSpec(source job.Member) (metadata.Spec, error) {
	spec := source.Spec()
	if spec.Format != j.Format {
		spec = job.AsFormat(spec, j.Format, source.Rel != "")
		if err := makeExpressible(&spec); err != nil {
			return spec, err
		}
	}
	fill := spec.Fill
	if store.TraitsOf(source.Store).FixedLayout {
		spec = metadata.Spec{Shape: spec.Shape, DType: spec.DType, Dims: spec.Dims, Attrs: spec.Attrs, Format: spec.Format}
		if j.verbatim {
			spec.Fill = fill
		}
	}
	if j.Layout != nil {
		if err := j.Layout(source.Rel, &spec); err != nil {
			return spec, err
		}
	}
	switch {
	case !slices.Equal(spec.Shape, source.Array.Shape):
		return spec, fmt.Errorf("%w: a copy keeps the shape %v", nd.ErrShape, source.Array.Shape)
	case spec.DType != source.Array.DType:
		return spec, fmt.Errorf("%w: a copy keeps the type %v", nd.ErrType, source.Array.DType)
	case spec.Format != j.Format:
		return spec, fmt.Errorf("%w: the format of a copy is set by the option Format", fs.ErrInvalid)
	}
	return spec, nil
}

// makeExpressible drops from a converted spec what its format lacks: shards and a
// rectilinear grid in v2, and codecs that cannot be translated.
func makeExpressible(spec *metadata.Spec) error {
	if spec.Format == 2 {
		if err := spec.Simplify(true); err != nil {
			return err
		}
		spec.Shards = nil
	}
	if _, err := handle.Describe(*spec); err != nil {
		spec.Codecs = nil
	}
	return nil
}

// inTermsOf returns the spec that target was made from, with its defaults
// worked out, and with old's codecs if they differ only in spelling.
func inTermsOf(target *metadata.Node, spec, old metadata.Spec) metadata.Spec {
	made := target.Spec()
	spec.Codecs = old.Codecs
	translated, err := handle.Describe(spec)
	if err == nil && reflect.DeepEqual(translated.Array.Codecs, target.Array.Codecs) {
		made.Codecs = old.Codecs
	}
	return made
}

func storesAlike(a, b metadata.Spec) bool {
	return reflect.DeepEqual(a.Codecs, b.Codecs) && reflect.DeepEqual(a.Edges, b.Edges) &&
		slices.Equal(a.Chunks, b.Chunks) && slices.Equal(a.Shards, b.Shards)
}

// makeTransfer looks at the source's objects, and decides how they reach the target.
func (a *Array) makeTransfer(ctx context.Context) (err error) {
	if a.survey, err = job.TakeSurvey(ctx, a.source); err != nil {
		return err
	}
	source, sparse := a.survey.Source, a.survey.Sparse()
	if a.AsStored && source.Format != a.Target.Format {
		if a.AsStored, err = job.DecodeAlike(ctx, source, a.Target.Node, a.survey.Sample); err != nil {
			return err
		}
		if !a.AsStored && slices.ContainsFunc(a.Target.Array.Codecs, metadata.IsLossy) {
			return fmt.Errorf("%w: in the other format its lossy codec would round the values again; choose a lossless compressor", codec.ErrUnsupported)
		}
	}
	if a.AsStored {
		a.Transfer = blocks.CopyObjects(a.Target, source, sparse)
		a.Name = a.Rel
		return nil
	}
	if err := cmp.Or(source.Unreadable, a.Target.CheckEncode()); err != nil {
		return err
	}
	a.Transfer = blocks.New(blocks.Whole(source), nil, blocks.Whole(a.Target))
	a.Name = a.Rel
	if sparse != nil && job.ReadAlike(source.Array.Fill, a.Target.Array.Fill, source.Array.DType) {
		a.Occupied = sparse.Boxes()
	}
	return a.Measure(ctx, a.survey.Sample)
}
