package editing

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

type resizing struct {
	job.Settings
	store   store.Writer
	tree    nodetree.Tree
	meaning *convention.Dataset
	// shapes has the new shape of each array that has one of the axes, by its path.
	shapes  map[string][]int
	growths []*job.Growth
}

// reshaped is an array before and after.
type reshaped struct {
	rel      string
	old, now *handle.Node
}

// Resize gives some axes other lengths in the arrays of the group at root.
//
// It keeps no record, since each step can be repeated. As in zarr.Array.Resize, what lies beyond an
// edge is erased before the array grows and after it shrinks. The consolidated metadata changes in between, in one step.
func Resize(ctx context.Context, st store.Store, root string, lengths map[string]int, s job.Settings) error {
	writer, err := writerOf(st)
	if err != nil {
		return err
	}
	owner := hierarchy.NewOwner(writer, root)
	return hold(ctx, s, owner, "resize", func(below *hierarchy.Scan) error {
		r := &resizing{Settings: s, store: owner.Store, shapes: map[string][]int{}}
		if err := checkSettled(ctx, st, below, root); err != nil {
			return err
		}
		if r.tree, err = nodetree.Load(ctx, r.store, root); err != nil {
			return err
		}
		r.meaning = convention.New(r.tree.Metadata())
		for _, name := range slices.Sorted(maps.Keys(lengths)) {
			if err := r.planAxis(ctx, name, lengths[name]); err != nil {
				return err
			}
		}
		arrays, err := r.check(ctx)
		if err != nil {
			return err
		}
		warnOf(r.meaning, s)
		if s.DryRun {
			return nil
		}
		return r.apply(ctx, arrays)
	})
}

// planAxis enters one axis in the new shapes.
func (r *resizing) planAxis(ctx context.Context, name string, length int) error {
	if length < 0 || name == "" {
		return fmt.Errorf("%w: the axis %q cannot have the length %d", nd.ErrShape, name, length)
	}
	paths, err := r.arraysAlong(name, length)
	if err != nil {
		return err
	}
	arrays, changes := r.tree.Arrays(), map[string][2]int{}
	for _, at := range paths {
		old := arrays[at].Array.Shape
		if r.shapes[at] == nil {
			r.shapes[at] = slices.Clone(old)
		}
		for i, dim := range r.meaning.Dims(at) {
			if dim == name {
				r.shapes[at][i] = length
				changes[at] = [2]int{old[i], length}
			}
		}
		r.noteChange(at, arrays[at].Attrs, name, changes[at])
	}
	growth, err := job.PlanGrowth(ctx, r.tree, changes, name)
	if err != nil {
		return err
	}
	if growth.Refusal != nil {
		return fmt.Errorf("%w: the axis %q cannot be resized, as it could not be appended to: %w", nd.ErrShape, name, growth.Refusal)
	}
	for _, warning := range growth.Warnings {
		r.Warn(warning)
	}
	r.growths = append(r.growths, growth)
	above, err := nodetree.FindAbove(ctx, r.tree[0].Node, name)
	if above != nil && arrays[name] == nil && slices.Equal(above.Array.Dims, []string{name}) && above.Array.Shape[0] != length {
		r.meaning.Notef("", "the coordinate %q lies above this group, and keeps its length of %d", "/"+above.Path, above.Array.Shape[0])
	}
	return err
}

// arraysAlong returns the arrays that have the group's axis of some name. A group below
// may have an axis of its own by that name, which counts as the same only if it is as long.
func (r *resizing) arraysAlong(name string, length int) (paths []string, err error) {
	// lengths has, by the owner of each such axis, a length that it is yet to lose, or else the new one.
	lengths, byOwner, known := map[string]int{}, map[string][]string{}, map[string]bool{}
	for _, m := range r.tree {
		if m.Array == nil {
			continue
		}
		axes := r.meaning.Axes(m.Rel)
		for i, dim := range r.meaning.Dims(m.Rel) {
			known[dim] = true
			if dim != name {
				continue
			}
			owner := axes[i].Owner
			if old, seen := lengths[owner]; !seen || old == length {
				lengths[owner] = m.Array.Shape[i]
			}
			byOwner[owner] = append(byOwner[owner], m.Rel)
		}
	}
	if len(lengths) == 0 {
		delete(known, "")
		return nil, fmt.Errorf("%w: no array has an axis named %q; the names are %q", nd.ErrShape, name, slices.Sorted(maps.Keys(known)))
	}
	shared, isOwn := lengths[""]
	first := ""
	for _, owner := range slices.Sorted(maps.Keys(lengths)) {
		switch old := lengths[owner]; {
		case old == length || old == shared && (isOwn || first != ""):
		case isOwn:
			r.meaning.Notef(owner, "its own axis %q is another than the group's, and keeps its length of %d", name, old)
			continue
		case first != "":
			return nil, fmt.Errorf("%w: the axis %q has the length %d in %q and %d in %q, so they are not one axis; resize each by itself",
				nd.ErrShape, name, shared, "/"+first, old, "/"+owner)
		default:
			first, shared = owner, old
		}
		paths = append(paths, byOwner[owner]...)
	}
	return paths, nil
}

// noteChange names what is no longer true of an array whose axis goes from one length to another.
func (r *resizing) noteChange(at string, attrs metadata.Doc, name string, lengths [2]int) {
	if lengths[0] < lengths[1] && keypath.Relative(parentOf(at), at) == name {
		r.meaning.Notef(at, "the new positions of this coordinate hold its fill value until they are written")
	}
	if stale := cf.Summaries(attrs, false, false); lengths[0] > lengths[1] && len(stale) > 0 {
		r.meaning.Notef(at, "these attributes stay as they are, and may no longer be true: %s", strings.Join(stale, ", "))
	}
}

// check returns the arrays that get a shape, if each of them can.
func (r *resizing) check(ctx context.Context) ([]reshaped, error) {
	var arrays []reshaped
	for _, m := range r.tree {
		if r.shapes[m.Rel] != nil {
			arrays = append(arrays, reshaped{rel: m.Rel, old: m.Node})
		}
	}
	return arrays, r.each(ctx, arrays, func(a *reshaped) error {
		shape := r.shapes[a.rel]
		if err := hierarchy.CheckNotBorrowed(ctx, r.store, a.old.Path); err != nil {
			return err
		}
		node, err := a.old.Resized(a.old.Path, shape)
		if err != nil {
			return err
		}
		if a.now, err = a.old.With(node); err != nil {
			return err
		}
		if a.old.Unreadable == nil && a.now.Unreadable != nil {
			return a.now.Unreadable
		}
		if err := a.now.Pipeline.CheckValuesStay(ctx, a.old.Array.Shape); err != nil {
			return err
		}
		if !exceeds(a.old.Array.Shape, shape) {
			return nil
		}
		return a.old.Pipeline.CheckShrink(ctx, shape)
	})
}

func (r *resizing) each(ctx context.Context, arrays []reshaped, do func(*reshaped) error) error {
	return sched.Each(ctx, store.TraitsOf(r.store).Writes, len(arrays), func(i int) error { return errs.In(arrays[i].rel, do(&arrays[i])) })
}

// exceeds reports whether shape is longer than other on any axis.
func exceeds(shape, other []int) bool {
	return !slices.EqualFunc(shape, other, func(n, limit int) bool { return n <= limit })
}

func (r *resizing) apply(ctx context.Context, arrays []reshaped) error {
	err := r.each(ctx, arrays, func(a *reshaped) error {
		if !exceeds(a.now.Array.Shape, a.old.Array.Shape) {
			return nil
		}
		return a.now.EraseBeyond(ctx, a.now.Array.Shape, a.old.Array.Shape)
	})
	if err != nil {
		return err
	}
	// The group's own arrays come last, so that a rerun still finds the length that they shared with those below.
	isOwn := func(a reshaped) bool { return parentOf(a.rel) == "" }
	below := slices.DeleteFunc(slices.Clone(arrays), isOwn)
	own := slices.DeleteFunc(slices.Clone(arrays), func(a reshaped) bool { return !isOwn(a) })
	for _, some := range [][]reshaped{below, own} {
		if err := r.each(ctx, some, func(a *reshaped) error { return r.storeShape(ctx, a) }); err != nil {
			return err
		}
	}
	for _, growth := range r.growths {
		if err := growth.Declare(ctx, r.store); err != nil {
			return err
		}
	}
	dirs := map[int][]string{}
	for _, a := range arrays {
		dirs[a.old.Format] = append(dirs[a.old.Format], a.old.Path)
	}
	if err := refresh(ctx, r.store, dirs); err != nil {
		return err
	}
	return r.each(ctx, arrays, func(a *reshaped) error { return r.eraseCutOff(ctx, a) })
}

func (r *resizing) storeShape(ctx context.Context, a *reshaped) error {
	choose := func(stored *metadata.Node) ([]int, error) {
		if !slices.Equal(stored.Array.Shape, a.old.Array.Shape) {
			return nil, fmt.Errorf("the array has %w: %w", errs.ErrChanged, handle.ErrResized)
		}
		return a.now.Array.Shape, a.old.CheckSame(a.old.Path, stored)
	}
	_, err := hierarchy.Reshape(ctx, r.store, a.old.Path, a.old.Node, choose, func(*metadata.Node, []int) error { return nil })
	return err
}

// eraseCutOff erases what this run has cut off an array, or what a run that was stopped may have.
func (r *resizing) eraseCutOff(ctx context.Context, a *reshaped) error {
	old, now := a.old.Array.Shape, a.now.Array.Shape
	if exceeds(old, now) {
		return a.old.EraseBeyond(ctx, old, now)
	}
	if exceeds(now, old) || a.now.Unreadable != nil || a.now.Pipeline.CheckEncode() != nil {
		return nil
	}
	reach, err := a.now.Pipeline.StoredReach(ctx)
	if objects.CannotList(err) {
		return nil // growing erases it in any case
	}
	if err != nil {
		return err
	}
	if a.now.Pipeline.WithShape(reach).CheckValuesStay(ctx, now) != nil {
		return ctx.Err()
	}
	return a.now.EraseBeyond(ctx, reach, now)
}

// parentOf returns the folder that holds a node.
func parentOf(at string) string { return at[:max(strings.LastIndexByte(at, '/'), 0)] }
