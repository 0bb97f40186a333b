package dataset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// copyJob is a copy that has been checked and planned.
type copyJob struct {
	*settings
	src  zarr.Node
	dst  store.Writer
	root string
	// sources are the source's nodes.
	sources []placed
	// tree is the target's metadata, each group before its members.
	tree   []meta.Member
	arrays []*arrayCopy
	record record
}

// arrayCopy is one array of a copy.
type arrayCopy struct {
	mover
	source, target placed
	survey         survey
	// tallies is the store of target.
	tallies *tallyingStore
}

// planJob returns the job that takes up the target's unfinished copy if any does, and otherwise a new one.
func planJob(ctx context.Context, dst store.Store, path string, src zarr.Node, s *settings) (*copyJob, error) {
	j, err := newCopyJob(ctx, dst, path, src, s)
	if err != nil || !j.resume {
		return j, err
	}
	var old record
	if found, _ := loadJSON(ctx, j.dst, j.workKey(recordName), &old); !found || old.Target == j.record.Target {
		return j, nil
	}
	verbatim := *s
	verbatim.verbatim = true
	if other, err := newCopyJob(ctx, dst, path, src, &verbatim); err == nil && old.Target == other.record.Target {
		return other, nil
	}
	return j, nil
}

// newCopyJob reads the source and changes nothing.
func newCopyJob(ctx context.Context, dst store.Store, path string, src zarr.Node, s *settings) (*copyJob, error) {
	j := &copyJob{settings: s, src: src, root: strings.Trim(path, "/")}
	err := j.checkArguments(dst)
	if err != nil {
		return nil, err
	}
	if j.dst, err = objects.Writer(dst); err != nil {
		return nil, err
	}
	inherited, err := j.checkParents(ctx)
	if err != nil {
		return nil, err
	}
	sources, err := loadTree(ctx, src.Store(), src.Path())
	if err != nil {
		return nil, err
	}
	format, consolidated := cmp.Or(s.format, inherited, sources[0].Format), map[string]bool{}
	for _, m := range sources {
		source := placed{Node: m.Node, store: src.Store(), dir: objects.Join(src.Path(), m.Path)}
		j.sources = append(j.sources, source)
		if err := j.addNode(ctx, m.Path, source, format); err != nil {
			return nil, inNode(m.Path, err)
		}
		if found, err := isConsolidated(ctx, source); err != nil {
			return nil, err
		} else if found {
			consolidated[m.Path] = true
		}
	}
	if err := summarize(ctx, j.tree, consolidated); err != nil {
		return nil, err
	}
	err = inParallel(ctx, store.TraitsOf(src.Store()).Reads, len(j.arrays), func(i int) error {
		return inNode(j.arrays[i].path, j.arrays[i].measure(ctx))
	})
	if err != nil {
		return nil, err
	}
	return j, j.makeRecord(sources)
}

func (j *copyJob) checkArguments(dst store.Store) error {
	if j.root == "." {
		j.root = ""
	}
	joins := j.parts > 0 && j.stage != StagePrepare || j.stage != "" && j.stage != StagePrepare
	j.resume = j.resume || joins
	oneStore := reflect.TypeOf(dst).Comparable() && dst == j.src.Store()
	switch {
	case j.root != "" && (!fs.ValidPath(j.root) || slices.ContainsFunc(strings.Split(j.root, "/"), meta.IsDocument)):
		return fmt.Errorf("%w: %q cannot be the path of a node", store.ErrInvalidKey, j.root)
	case oneStore && (isWithin(j.root, j.src.Path()) || isWithin(j.src.Path(), j.root)):
		return ErrOverlap
	case j.format != 0 && j.format != 2 && j.format != 3:
		return fmt.Errorf("%w: there is no Zarr v%d", fs.ErrInvalid, j.format)
	case j.part < 0 || j.parts < 0 || j.part >= max(j.parts, 1):
		return fmt.Errorf("%w: there is no part %d of %d, counting from 0", fs.ErrInvalid, j.part, j.parts)
	case !slices.Contains([]Stage{"", StagePrepare, StageSpread, StageWrite, StageFinish}, j.stage):
		return fmt.Errorf("%w: there is no stage %q", fs.ErrInvalid, j.stage)
	case j.overwrite && joins:
		return fmt.Errorf("%w: a part that overwrites could erase the work of the others; overwrite in stage %q", fs.ErrInvalid, StagePrepare)
	case j.dryRun:
		return fmt.Errorf("%w: the dry run of a copy is PlanCopy", fs.ErrInvalid)
	}
	return nil
}

// checkParents returns the format of the nearest group above the target, or 0.
func (j *copyJob) checkParents(ctx context.Context) (format int, err error) {
	for _, parent := range meta.Ancestors(j.root) {
		switch n, err := meta.Load(ctx, j.dst, parent); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return 0, publicError(err)
		case n.Array != nil:
			return 0, fmt.Errorf("%w: the target would lie in an array", zarr.ErrNodeType)
		default:
			format = n.Format
		}
	}
	return format, nil
}

// addNode works out the target's metadata for one node. What does not change is kept word for word.
func (j *copyJob) addNode(ctx context.Context, path string, source placed, format int) (err error) {
	target := new(*source.Node)
	target.Docs = maps.Clone(source.Docs)
	if !j.verbatim {
		if target, err = meta.Standardize(source.dir, source.Node); err != nil {
			return publicError(err)
		}
	}
	if source.Array == nil {
		if source.Format != format || source.Docs == nil {
			target, err = meta.Build(path, format, nil, source.Attrs)
		}
		j.tree = append(j.tree, meta.Member{Path: path, Node: target})
		return publicError(err)
	}
	old, oldErr := specOfNode(ctx, source.Node)
	spec, err := specOfNode(ctx, source.Node)
	if err := cmp.Or(oldErr, err); err != nil {
		return err
	}
	if format != old.Format {
		if spec, err = expressible(ctx, asFormat(spec, format, path != "")); err != nil {
			return err
		}
	}
	if j.layout != nil {
		fill := spec.Fill
		if err := j.layout(path, &spec); err != nil {
			return err
		}
		if j.verbatim && spec.Fill == (nd.Fill{}) {
			spec.Fill = fill
		}
	}
	switch {
	case !slices.Equal(spec.Shape, old.Shape):
		return fmt.Errorf("%w: a copy keeps the shape %v", nd.ErrShape, old.Shape)
	case spec.DType != old.DType:
		return fmt.Errorf("%w: a copy keeps the type %v", nd.ErrType, old.DType)
	case spec.Format != format:
		return fmt.Errorf("%w: the format of a copy is set by the option Format", fs.ErrInvalid)
	case !reflect.DeepEqual(spec, old):
		if target, err = nodeOfSpec(ctx, spec); err != nil {
			return fmt.Errorf("the target's layout: %w", err)
		}
	}
	a := &arrayCopy{source: source, tallies: newTallyingStore(j.dst)}
	a.target = placed{Node: target, store: a.tallies, dir: objects.Join(j.root, path)}
	a.path, a.shape, a.dtype = path, old.Shape, old.DType
	if spec, err = inTermsOf(ctx, target, spec, old); err != nil {
		return err
	}
	if reflect.DeepEqual(spec.Codecs, old.Codecs) && reflect.DeepEqual(spec.Edges, old.Edges) && slices.Equal(spec.Chunks, old.Chunks) &&
		slices.Equal(spec.Shards, old.Shards) && readAlike(source.Array.Fill, target.Array.Fill, a.dtype) {
		a.raw = new(rawCopier)
	} else if lossless, changed := withoutLossyCodecs(spec, old); changed {
		if target, err = nodeOfSpec(ctx, lossless); err != nil {
			return fmt.Errorf("the target's layout: %w", err)
		}
		a.target.Node = target
	}
	j.tree, j.arrays = append(j.tree, meta.Member{Path: path, Node: target}), append(j.arrays, a)
	return nil
}

// checkSourceStillThere fails if an array of the source has been removed, replaced or shrunk.
func (j *copyJob) checkSourceStillThere(ctx context.Context) error {
	arrays := make([]placed, len(j.arrays))
	for i, a := range j.arrays {
		arrays[i] = a.source
	}
	return checkAllStillThere(ctx, arrays)
}

// inTermsOf returns the spec that target was made from, with its defaults
// worked out, and with old's codecs if they differ only in spelling.
func inTermsOf(ctx context.Context, target *meta.Node, spec, old zarr.Spec) (zarr.Spec, error) {
	made, err := specOfNode(ctx, target)
	if err != nil {
		return made, err
	}
	spec.Codecs = old.Codecs
	if respelled, err := nodeOfSpec(ctx, spec); err == nil && reflect.DeepEqual(respelled.Array.Codecs, target.Array.Codecs) {
		made.Codecs = old.Codecs
	}
	return made, nil
}

// measure looks at the source's objects and finds the sizes that planning needs.
func (a *arrayCopy) measure(ctx context.Context) (err error) {
	if a.survey, err = surveyArray(ctx, a.source); err != nil {
		return err
	}
	if a.source, err = a.survey.guard(ctx, a.source, a.path != ""); err != nil {
		return err
	}
	if !readAlike(a.source.Array.Fill, a.target.Array.Fill, a.dtype) {
		a.survey.present = nil
	}
	if a.raw != nil && a.source.Format != a.target.Format {
		if alike, err := decodeAlike(ctx, a.source, a.target.Node, a.survey.some); err != nil {
			return err
		} else if !alike && slices.ContainsFunc(a.target.Array.Codecs, codec.IsLossy) {
			return fmt.Errorf("%w: in the other format its lossy codec would round the values again; choose a lossless compressor", codec.ErrUnsupported)
		} else if !alike {
			a.raw = nil
		}
	}
	if a.raw != nil {
		const assumedBytes = 64
		objects := a.source.Array.Grid
		a.raw, a.elementBytes = newRawCopier(a.target, a.source, a.survey.present), cmp.Or(a.dtype.Size(), assumedBytes)
		a.from, a.to = geometryOf(objects, objects.Largest(), a.source.store), geometryOf(objects, objects.Largest(), a.target.store)
		return nil
	}
	if err := a.bind(0, 0); err != nil {
		return err
	}
	a.from = geometryOf(a.source.Array.Grid, a.src.(boundArray).pipe.InnerShape(), a.source.store)
	a.to = geometryOf(a.target.Array.Grid, a.dst.(boundArray).pipe.InnerShape(), a.target.store)
	sample := rechunk.Box{Shape: a.shape}
	if cells := a.source.cells(); cells.Len() > 0 {
		sample = cells.Box(a.survey.some)
	}
	a.elementBytes, err = measureElements(ctx, a.src, a.dtype, sample)
	return err
}

// bind gives each side so much scratch memory.
func (a *arrayCopy) bind(forSource, forTarget int) (err error) {
	if a.raw != nil {
		return nil
	}
	if a.src, err = a.source.bind(forSource); err == nil {
		a.dst, err = a.target.bind(forTarget)
	}
	return err
}

// makeRecord plans the copy as if it were new.
func (j *copyJob) makeRecord(sources []meta.Member) (err error) {
	least, source := 0, []any{j.sourceName}
	for _, a := range j.arrays {
		least, source = max(least, a.least()), append(source, hex.EncodeToString(a.survey.digest))
	}
	j.record = record{Version: recordVersion, State: stateCopying}
	if j.record.Source, err = fingerprint(sources, source...); err != nil {
		return err
	}
	if j.record.Target, err = fingerprint(j.tree); err != nil {
		return err
	}
	if j.record.Memory, err = j.budget(least); err != nil {
		return err
	}
	maxMoves := float64(rechunk.SpreadMoves)
	if j.stage == "" && j.parts > 1 {
		maxMoves += float64(j.parts - 1) // each part would read the source for itself
	}
	for _, a := range j.arrays {
		plan := a.solve(j.record.Memory, j.parts, maxMoves)
		j.record.Arrays = append(j.record.Arrays, recordedArray{Path: a.path, Plan: plan})
	}
	return nil
}

// fingerprint returns a hash of a tree's documents and of anything else that JSON can hold.
func fingerprint(tree []meta.Member, more ...any) (string, error) {
	for _, m := range tree {
		more = append(more, m.Path)
		for _, name := range slices.Sorted(maps.Keys(m.Docs)) {
			more = append(more, name, m.Docs[name])
		}
	}
	text, err := jsondoc.Format(more, "")
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:]), err
}
