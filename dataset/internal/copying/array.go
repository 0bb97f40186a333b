package copying

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/virtual"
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
	// part says which of the source's values the copy takes.
	part   convention.Part
	survey *job.Survey
	// conversion is nil unless the values change.
	conversion *conversion
	// storesAbsent is true if the target gets the chunks that the source lacks, though they would read the same.
	storesAbsent bool
	// referral is nil unless the target gets references in place of chunks.
	referral *job.Referral
	// tallies is the store of Target.
	tallies *tallyingStore
}

// planArray works out the target of one array. What does not change is kept word for word.
func (j *Job) planArray(ctx context.Context, source nodetree.Member) (*Array, error) {
	// The chunks of a file of another format are of no use as they are stored.
	if _, isForeign := store.As[virtual.Foreign](source.Store); isForeign && source.Unreadable != nil {
		return nil, source.Unreadable
	}
	a := &Array{Rel: source.Rel, source: source.Node, tallies: newTallyingStore(j.dst), AsStored: true}
	a.conversion = j.picked.conversions[source.Node]
	old := j.sourceSpec(source)
	spec, err := j.targetSpec(ctx, source)
	if err != nil {
		return nil, err
	}
	var target *metadata.Node
	switch {
	case j.picked.changes(source):
		target, a.AsStored, err = j.rebuild(source, spec, old)
	case j.sameSpec(spec, old):
		target, err = j.kept(source)
	case source.Unreadable != nil && source.Rel != "" && source.Format == j.Format:
		j.meaning.Notef(source.Rel, "its values cannot be read, so it is copied as it is stored, in its old layout")
		target, err = j.kept(source)
	case source.Array.Opaque != nil:
		err = source.Unreadable
	default:
		target, a.AsStored, err = j.rebuild(source, spec, old)
	}
	if err != nil {
		return nil, err
	}
	if target, err = j.fit(source.Rel, target); err != nil {
		return nil, err
	}
	a.Target, err = handle.Unpublished(a.tallies, keypath.Join(j.root, source.Rel), target, handle.Defaults())
	return a, err
}

// sameSpec is reflect.DeepEqual, except that a NaN among the attributes equals itself.
func (j *Job) sameSpec(a, b metadata.Spec) bool {
	x, errA := jsondoc.Format(a.Attrs, "")
	y, errB := jsondoc.Format(b.Attrs, "")
	if !j.verbatim && errA == nil && errB == nil && bytes.Equal(x, y) {
		a.Attrs = b.Attrs
	}
	return reflect.DeepEqual(a, b)
}

// rebuild returns the metadata of an array whose spec changes from old, and whether its objects can keep their bytes.
func (j *Job) rebuild(source nodetree.Member, spec, old metadata.Spec) (target *metadata.Node, asStored bool, err error) {
	target, err = describeTarget(spec)
	isInherited := source.Unreadable == nil && reflect.DeepEqual(spec.Codecs, old.Codecs)
	if errors.Is(err, codec.ErrUnsupported) && isInherited && slices.ContainsFunc(old.Codecs, isSpecialised) {
		j.meaning.Notef(source.Rel, "it gets the default compressor, since its own codecs do not suit %v", err)
		spec.Codecs = nil
		target, err = describeTarget(spec)
	}
	if err != nil {
		return nil, false, err
	}
	spec = inTermsOf(target, spec, old)
	asStored = !j.picked.changes(source) && storesAlike(spec, old) && job.ReadAlike(source.Array.Fill, target.Array.Fill, old.DType)
	if lossless, changed := withoutLossyCodecs(spec, old); changed && !asStored {
		if target, err = describeTarget(lossless); err != nil {
			return nil, false, err
		}
	}
	if !j.verbatim {
		target, err = convention.RestoreDetails(source.Node.Node, target)
	}
	return target, asStored, err
}

// isSpecialised reports whether a codec may have no encoder, or one only for chunks of some shapes.
func isSpecialised(spec codec.Spec) bool {
	entry := registry.Lookup(spec.Name, 3)
	isForArrays := entry.Kind == registry.ArrayCompressor || entry.Kind == registry.Unknown
	return entry.Writing == registry.NotWritten || isForArrays && spec.Name != metadata.BytesName && spec.Name != metadata.TransposeName
}

// describeTarget blames a failure on the layout, since no stored document is at fault.
func describeTarget(spec metadata.Spec) (*metadata.Node, error) {
	target, err := handle.Describe(spec)
	return target, errs.In("the target's layout", metadata.WithoutDocument(err))
}

func (j *Job) sourceSpec(source nodetree.Member) metadata.Spec {
	if j.verbatim {
		return source.SpecWithoutNCZarr()
	}
	return source.Spec()
}

// targetSpec returns an array's spec in the target's format and layout.
func (j *Job) targetSpec(ctx context.Context, source nodetree.Member) (metadata.Spec, error) {
	spec := j.sourceSpec(source)
	if spec.Format != j.Format {
		switch {
		case source.Array.Opaque != nil:
			return spec, source.Unreadable
		case j.verbatim:
			spec = convention.AsFormat(spec, j.Format, source.Rel != "")
		default:
			spec = j.meaning.Convert(source.Rel, source.Node.Node, convention.Target{Format: j.Format, InGroup: source.Rel != ""})
		}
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
	// Few readers have the codecs of a file of another format, or its byte order.
	if file, isForeign := store.As[virtual.Foreign](source.Store); isForeign {
		spec.Codecs = nil
		if file.HasArbitraryChunks(ctx, source.Path) {
			spec.Chunks, spec.Shards, spec.Edges = nil, nil, nil
		}
	}
	if j.Layout != nil && (j.verbatim || !j.meaning.IsScalar(source.Rel)) {
		if err := j.Layout(source.Rel, &spec); err != nil {
			return spec, err
		}
		spec.Codecs = j.picked.conversions[source.Node].refit(spec.Codecs) // a layout may bring back the source's
	}
	switch {
	case !slices.Equal(spec.Shape, source.Array.Shape):
		return spec, fmt.Errorf("%w: a copy keeps the shape %v", nd.ErrShape, source.Array.Shape)
	case spec.DType != source.Array.DType:
		return spec, fmt.Errorf("%w: the type stays %v, unless the option DType sets it", nd.ErrType, source.Array.DType)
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
func (j *Job) makeTransfer(ctx context.Context, a *Array) (err error) {
	switch {
	case a.IsVirtual():
		a.makeVirtualTransfer()
	case a.part.Cuts[a.Rel] != nil:
		err = j.makePartTransfer(ctx, a)
	default:
		err = j.makeWholeTransfer(ctx, a)
	}
	if err == nil && a.conversion != nil {
		j.adoptConversion(a)
	}
	return err
}

// makeWholeTransfer is makeTransfer for an array that is not cut.
func (j *Job) makeWholeTransfer(ctx context.Context, a *Array) (err error) {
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
	a.storesAbsent = j.mustStoreAbsent(a)
	if a.AsStored && !a.storesAbsent {
		a.Transfer = blocks.CopyObjects(a.Target, source, sparse)
		a.Name = a.Rel
		return nil
	}
	a.AsStored = false
	if err := cmp.Or(source.Unreadable, a.Target.CheckEncode()); err != nil {
		return err
	}
	a.Transfer = blocks.New(blocks.Whole(source), a.conversion.step(), blocks.Whole(a.Target))
	a.Name = a.Rel
	if sparse != nil && !a.storesAbsent && a.absentReadsAlike() {
		a.Occupied = sparse.Boxes()
	}
	return a.Measure(ctx, a.survey.Sample)
}

// mostAbsent bounds the absent chunks that a copy stores only to define them.
const mostAbsent = 1 << 16

// mustStoreAbsent reports whether a fill value of zero becomes null while chunks may be absent.
// Some readers show whatever is in memory for those. It notes where they cannot be stored.
func (j *Job) mustStoreAbsent(a *Array) bool {
	was, now := a.source.Array, a.Target.Array
	if j.verbatim || was.Fill.IsNull() || !now.Fill.IsNull() || !job.ReadAlike(was.Fill, now.Fill, was.DType) {
		return false
	}
	sparse, cells := a.survey.Sparse(), blocks.CellsOf(a.source).Len()
	if !a.AsStored && sparse == nil || cells == 0 || a.survey.Stored != nil && len(a.survey.Stored.Cells) == cells {
		return false // every chunk is stored anyway
	}
	isVast := sparse != nil && cells-len(sparse.Cells) > mostAbsent
	if isVast || a.AsStored && (lossyIn(now.Codecs) != nil || a.Target.CheckEncode() != nil) {
		j.meaning.Notef(a.Rel, "its fill value becomes null, and its absent chunks stay absent; zarr-python 2 may not read them as zeros")
		return false
	}
	return true
}
