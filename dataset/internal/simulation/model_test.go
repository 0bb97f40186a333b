package simulation

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// world has the values of each array, by its path. It is never changed in place.
type world map[string][]int32

func (w world) equals(other world) bool { return maps.EqualFunc(w, other, slices.Equal) }

// below returns the arrays at and below dir, by their paths from there.
func (w world) below(dir string) world {
	part := world{}
	for path, values := range w {
		if keypath.IsWithin(path, dir) {
			part[keypath.Relative(dir, path)] = values
		}
	}
	return part
}

// with returns the world in which part has replaced all at and below dir.
func (w world) with(dir string, part world) world {
	next := maps.Clone(w)
	maps.DeleteFunc(next, func(path string, _ []int32) bool { return keypath.IsWithin(path, dir) })
	for path, values := range part {
		next[keypath.Join(dir, path)] = values
	}
	return next
}

// outcome is what is known of a job that has ended.
type outcome struct {
	*job
	succeeded, wrote bool
	err              error
}

// effects returns the worlds that the job may have made of w.
func (o outcome) effects(w world) (next []world) {
	done, possible := o.apply(w)
	if possible && (o.succeeded || o.wrote) {
		next = append(next, done)
	}
	if o.succeeded {
		return next
	}
	if o.removes && o.wrote {
		next = append(next, w.with(o.target, nil))
	}
	if o.midway != nil && o.wrote {
		next = append(next, o.midway(w)...)
	}
	return append(next, w)
}

// inAnyOrder returns the worlds that some jobs may have made of w, one after another.
func inAnyOrder(w world, outcomes []outcome) (all []world) {
	if len(outcomes) == 0 {
		return []world{w}
	}
	for i, first := range outcomes {
		rest := slices.Delete(slices.Clone(outcomes), i, i+1)
		for _, next := range first.effects(w) {
			all = append(all, inAnyOrder(next, rest)...)
		}
	}
	return all
}

var (
	groupPaths = []string{"", "g", "k"}
	arrayPaths = []string{"g/time", "g/v", "k/time", "k/v"}
)

// observation is what readers find in the store.
type observation struct {
	// arrays are opened one by one, and listed through the root's consolidated metadata.
	arrays, listed world
	groups         []string
	// copies and appends are the targets that say that they are unfinished.
	copies, appends []string
}

func read(ctx context.Context, a *zarr.Array) ([]int32, error) {
	values, err := zarr.Read[int32](ctx, a, nd.Select())
	if err != nil {
		return nil, err
	}
	return values.Data, nil
}

func observe(ctx context.Context, st *service) (*observation, error) {
	o := &observation{arrays: world{}, listed: world{}}
	for _, dir := range slices.Concat(groupPaths, arrayPaths) {
		if err := hierarchy.CheckFinished(ctx, st, dir); err != nil {
			o.copies = append(o.copies, dir)
		}
		if _, found := st.objects[keypath.Join(dir, hierarchy.AppendRecordName)]; found {
			o.appends = append(o.appends, dir)
		}
		node, err := zarr.OpenNode(ctx, st, dir)
		switch node := node.(type) {
		case *zarr.Array:
			o.arrays[dir], err = read(ctx, node)
		case *zarr.Group:
			o.groups = append(o.groups, dir)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%q: %w", dir, err)
		}
	}
	return o, o.readConsolidated(ctx, st)
}

// readConsolidated reads as xarray does, with no look at the arrays' own metadata.
func (o *observation) readConsolidated(ctx context.Context, st store.Store) error {
	root, err := hierarchy.Load(ctx, st, "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	members, found, err := hierarchy.LoadConsolidated(ctx, st, "", root)
	if err != nil || !found {
		o.listed = nil
		return err
	}
	for _, m := range members {
		if m.Array == nil {
			continue
		}
		n, err := handle.Unpublished(st, m.Path, m.Node, handle.Defaults())
		if err != nil {
			return err
		}
		if o.listed[m.Path], err = read(ctx, (*zarr.Array)(handle.NewRef(n))); err != nil {
			return err
		}
	}
	return nil
}

// finished returns w without what says that it is unfinished.
func (o *observation) finished(w world) world {
	for _, dir := range slices.Concat(o.copies, o.appends) {
		w = w.with(dir, nil)
	}
	return w
}

// explain returns the worlds that agree with the observation, or why there is none.
func (o *observation) explain(worlds []world, unlisted []string) ([]world, error) {
	// An append that has not ended may have been copied as done, and yet be run again or discarded.
	for _, dir := range o.appends {
		worlds = withEach(worlds, dir)
	}
	seen := map[string]bool{}
	var distinct, agreeing []world
	for _, w := range worlds {
		text := fmt.Sprint(w)
		if seen[text] {
			continue
		}
		seen[text] = true
		distinct = append(distinct, w)
		if o.finished(w).equals(o.finished(o.arrays)) {
			agreeing = append(agreeing, w)
		}
	}
	if agreeing == nil {
		return nil, fmt.Errorf("no order of the jobs gives %v; they allow %v", o.arrays, worlds)
	}
	// An append that has not ended may show its new values to one reader, and its old ones to another.
	if o.appends != nil {
		agreeing = distinct
	}
	for _, found := range []world{o.arrays, o.listed} {
		for path, values := range found {
			isWhole := func(w world) bool { return w[path] != nil && slices.Equal(w[path], values) }
			if !slices.ContainsFunc(agreeing, isWhole) {
				return nil, fmt.Errorf("%s reads as %v, which is neither old nor new; the jobs allow %v", path, values, agreeing)
			}
		}
	}
	for _, group := range o.groups {
		holdsUnfinished := func(dir string) bool { return dir != group && keypath.IsWithin(dir, group) }
		if slices.ContainsFunc(o.copies, holdsUnfinished) || o.appends != nil {
			continue
		}
		if !slices.ContainsFunc(agreeing, func(w world) bool { return w.below(group).equals(o.arrays.below(group)) }) {
			return nil, fmt.Errorf("the group %q opens with %v, which is neither old nor new", group, o.arrays.below(group))
		}
	}
	own := o.finished(o.arrays)
	for _, path := range unlisted {
		if o.listed[path] == nil {
			own = own.with(path, nil)
		}
	}
	if o.listed != nil && slices.Contains(o.groups, "") && !o.finished(o.listed).equals(own) {
		return nil, fmt.Errorf("the consolidated metadata gives %v, and the arrays' own %v", o.listed, o.arrays)
	}
	return agreeing, nil
}

// withEach returns each world with what each has at and below dir.
func withEach(worlds []world, dir string) (all []world) {
	var parts []world
	for _, w := range worlds {
		if part := w.below(dir); !slices.ContainsFunc(parts, part.equals) {
			parts = append(parts, part)
		}
	}
	for _, w := range worlds {
		for _, part := range parts {
			all = append(all, w.with(dir, part))
		}
	}
	return all
}

// litter returns the keys that belong to none of the arrays and groups of a world.
func litter(st *service, w world) (keys []string) {
	for _, key := range st.keys() {
		isNode := func(dir string) bool { return keypath.IsWithin(key, dir) && w[dir] != nil }
		if strings.Contains(key, ".gozarr") || !slices.ContainsFunc(arrayPaths, isNode) && !metadata.IsDocument(path.Base(key)) {
			keys = append(keys, key)
		}
	}
	return keys
}
