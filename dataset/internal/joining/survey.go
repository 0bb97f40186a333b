package joining

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const (
	// mostHeldBytes bounds the coordinates of the join's axis and their bounds, which lie in memory.
	mostHeldBytes = 1 << 30
	// smallBytes is the size up to which an array is read in one piece.
	smallBytes = 256 << 10
	// assumedTextBytes stands for the size of a string.
	assumedTextBytes = 64
)

// survey checks every source, and keeps what the join needs of it.
func (j *joiner) survey(ctx context.Context) error {
	first := j.inputs[0]
	o, err := j.sources.acquire(ctx, first)
	if err != nil {
		return first.named(err)
	}
	defer j.sources.release(o)
	if err := j.takeReference(ctx, first, o); err != nil {
		return first.named(err)
	}
	var mu sync.Mutex
	var done int64
	return sched.Each(ctx, store.TraitsOf(o.store).Reads, len(j.inputs), func(i int) error {
		if i > 0 {
			if err := j.surveyOther(ctx, j.inputs[i]); err != nil {
				return misfit(j.inputs[i], first, err)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		done++
		if j.Progress != nil {
			j.Progress(done, int64(len(j.inputs)))
		}
		return nil
	})
}

// takeReference finds the join's arrays in the first source.
func (j *joiner) takeReference(ctx context.Context, in *input, o *opened) (err error) {
	if j.reference, err = j.load(ctx, in, o); err != nil {
		return err
	}
	if j.axis, err = matching.FindAxis(j.axis.Name, j.reference.tree); err != nil {
		return err
	}
	byPlace := map[string]*array{}
	for i, path := range slices.Sorted(maps.Keys(j.reference.variables)) {
		v := j.reference.variables[path]
		a := &array{path: path, index: i, axis: j.axis.In(v.Array), isCoordinate: matching.IsCoordinate(v.Node, j.axis.Name)}
		a.isHeld = a.isCoordinate
		j.arrays = append(j.arrays, a)
		byPlace[v.Path] = a
	}
	if !slices.ContainsFunc(j.arrays, func(a *array) bool { return a.grows() && a.isShown() }) {
		return j.axis.Absent(j.reference.tree)
	}
	for _, a := range j.arrays {
		for _, place := range matching.BoundsOf(j.reference.variables[a.path].Node) {
			if bounds := byPlace[place]; bounds != nil && bounds != a && bounds.grows() && a.grows() {
				bounds.isHeld = bounds.isHeld || a.isCoordinate
				a.bounds = append(a.bounds, bounds)
			}
		}
	}
	return j.record(ctx, j.reference, o)
}

func (j *joiner) surveyOther(ctx context.Context, in *input) error {
	o, err := j.sources.acquire(ctx, in)
	if err != nil {
		return err
	}
	defer j.sources.release(o)
	d, err := j.load(ctx, in, o)
	if err != nil {
		return err
	}
	if err := j.checkMembers(d); err != nil {
		return err
	}
	return j.record(ctx, d, o)
}

// checkMembers fails unless a source has the nodes of the reference, and no others.
func (j *joiner) checkMembers(d *dataset) error {
	kinds := func(d *dataset) map[string]string {
		byPath := map[string]string{}
		for _, m := range d.tree {
			byPath[m.Rel] = "group"
		}
		for path := range d.variables {
			byPath[path] = "array"
		}
		return byPath
	}
	given, kept := kinds(d), kinds(j.reference)
	if maps.Equal(given, kept) {
		return nil
	}
	var problems []error
	lacking := func(side string, has, needs map[string]string) {
		for _, path := range slices.Sorted(maps.Keys(needs)) {
			if has[path] != needs[path] {
				problems = append(problems, job.Mismatchf("the %s has no %s %q", side, needs[path], cmp.Or(path, "/")))
			}
		}
	}
	lacking("source", given, kept)
	lacking("target", kept, given)
	return errors.Join(problems...)
}

// record checks a source that has the right members, and fills in its input.
func (j *joiner) record(ctx context.Context, d *dataset, o *opened) error {
	_, d.isForeign = store.As[virtual.Foreign](o.store)
	d.pieces = make([]piece, len(j.arrays))
	firstInGroup := map[string]*array{}
	for _, a := range j.arrays {
		if err := j.recordArray(ctx, d, a); err != nil {
			return errs.In(a.path, err)
		}
		o.keep(a, d.variables[a.path].survey)
		if !a.grows() {
			continue
		}
		group := matching.ParentOf(a.path)
		first := cmp.Or(firstInGroup[group], a)
		firstInGroup[group] = first
		if own, other := a.in(d.input).length, first.in(d.input).length; own != other {
			return job.Mismatchf("%q and %q differ in length along %q: %d and %d", first.path, a.path, j.axis.Name, other, own)
		}
	}
	for _, index := range d.indexes {
		j.note(index, "the join has no region index, since those of its sources count other chunks; an append renews that of its target")
	}
	if err := j.recordAttrs(ctx, d); err != nil {
		return err
	}
	if d.isForeign {
		note := func(path, format string, args ...any) { j.note(d.label(path), format, args...) }
		return virtual.NameOmissions(ctx, o.store, o.path, true, note)
	}
	paths, err := d.sideFiles(ctx)
	if paths != nil {
		j.note(d.Name, "%s: left out, since a join takes no side files", convention.ListPaths(paths))
	}
	return err
}

func (j *joiner) recordArray(ctx context.Context, d *dataset, a *array) error {
	v, reference := d.variables[a.path], j.reference.variables[a.path]
	if err := matching.CheckAxes(v.Array, reference.Array, j.axis); err != nil {
		return err
	}
	p := a.in(d.input)
	p.stamp = v.stamp
	p.layout = j.layoutOf(ctx, v.Node)
	if j.Virtual.Wanted {
		p.ranges, p.unmapped = virtual.MapOf(ctx, v.Store, v.Path)
	}
	p.encoding = a.in(j.reference.input).encoding
	if p.encoding == nil || !v.Encoding.Equal(reference.Encoding) {
		p.encoding = new(v.Encoding)
	}
	if !a.grows() {
		return j.checkEqual(ctx, d, a)
	}
	p.length = v.Array.Shape[a.axis]
	if _, err := matching.Conversion(v.Encoding, reference.Encoding); err != nil || !a.isHeld {
		return err
	}
	size := sizeOf(v.Array.DType, v.Array.Shape)
	if size > mostHeldBytes || j.heldBytes.Add(int64(size)) > mostHeldBytes {
		return fmt.Errorf("the size of the joined coordinates is %w of %s", errs.ErrLimit, display.Size(mostHeldBytes))
	}
	values, err := nodetree.ReadWhole(ctx, v.survey.Source)
	p.values = &values
	return err
}

// checkEqual makes sure that an array without the axis has the reference's values.
// A digest spares reading those again, unless the stored values differ.
func (j *joiner) checkEqual(ctx context.Context, d *dataset, a *array) error {
	source, target := d.variables[a.path], j.reference.variables[a.path]
	digest, digestErr := j.digestOf(ctx, source.survey.Source)
	undecodable := cmp.Or(source.Unreadable, target.Unreadable) != nil || errors.Is(digestErr, codec.ErrUnsupported)
	if digestErr != nil && !undecodable {
		return digestErr
	}
	if d == j.reference {
		a.digest = digest
		return nil
	}
	convert, err := matching.ConversionToCompare(source.Encoding, target.Encoding)
	switch {
	case err != nil:
		return err
	case undecodable:
		return matching.CompareStored(ctx, j.Settings, source.Node, target.Node, convert)
	case convert == nil && digest == a.digest:
		return nil
	}
	j.streaming.Lock()
	defer j.streaming.Unlock()
	comparison := blocks.New(blocks.Whole(source.survey.Source), convert, blocks.Comparing(blocks.Whole(target.survey.Source), target.Differ))
	return blocks.Run(ctx, j.blockOptions(source.Store), comparison)
}

func (j *joiner) digestOf(ctx context.Context, n *handle.Node) (digest [sha256.Size]byte, err error) {
	hash := sha256.New()
	err = j.scan(ctx, n, func(values nd.View) error { return blocks.WriteCanonical(hash, values) })
	hash.Sum(digest[:0])
	return digest, err
}

// scan gives use all the values of an array, in C order and in contiguous views.
func (j *joiner) scan(ctx context.Context, n *handle.Node, use func(values nd.View) error) error {
	if n.Unreadable != nil {
		return n.Unreadable
	}
	if sizeOf(n.Array.DType, n.Array.Shape) > smallBytes {
		j.streaming.Lock()
		defer j.streaming.Unlock()
		return blocks.Stream(ctx, blocks.Whole(n), j.blockOptions(n.Store), use)
	}
	values, err := nodetree.ReadWhole(ctx, n)
	if err != nil {
		return err
	}
	return use(values)
}

func (j *joiner) blockOptions(st store.Store) blocks.Options {
	return blocks.Streaming(j.Memory, store.TraitsOf(st).Remote)
}

// sizeOf estimates the bytes of some values in memory.
func sizeOf(t nd.DType, shape []int) int {
	return blocks.Product(append([]int{cmp.Or(t.Size(), assumedTextBytes)}, shape...))
}

// isShown is false for a coordinate that lies above the sources' nodes.
func (a *array) isShown() bool { return !strings.HasPrefix(a.path, abovePrefix) }
