package appending

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
)

// check pairs the arrays and finds every reason why the append would not be sound.
func (j *appendJob) check(ctx context.Context) error {
	problems := j.checkMembers()
	if err := errors.Join(inheritUnits(ctx, j.sources), inheritUnits(ctx, j.targets)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(j.sources)) {
		if target, found := j.targets[name]; found {
			p, err := newPairing(name, target, j.sources[name], j.dim)
			problems = append(problems, errs.In(name, err))
			if err == nil {
				j.pairs = append(j.pairs, p)
			}
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	firstIn := map[string]*pairing{}
	for _, p := range j.pairs {
		if p.axis < 0 {
			continue
		}
		group := path.Dir(p.path)
		if firstIn[group] == nil {
			firstIn[group] = p
		}
		if first := firstIn[group]; p.lengths() != first.lengths() {
			return job.Mismatchf("%q and %q differ in length along %q: %d and %d in the target, %d and %d in the source",
				first.path, p.path, j.dim, first.start, p.start, first.count, p.count)
		}
		if p.count > 0 {
			j.record.Lengths[p.path] = p.lengths()
		}
		if isCoordinate(p.target, j.dim) {
			if err := p.checkDirection(ctx, blocks.Streaming(j.Memory, false)); err != nil {
				return errs.In(p.path, err)
			}
		}
	}
	if len(firstIn) == 0 {
		return job.Mismatchf("no array has an axis named %q", j.dim)
	}
	return j.run(ctx, (*pairing).checking)
}

// isCoordinate reports whether an array labels the axis dim.
func isCoordinate(p *handle.Node, dim string) bool {
	return slices.Equal(p.Array.Dims, []string{dim}) && path.Base(p.Path) == dim
}

// checkMembers returns a problem for each array that one side lacks and needs.
func (j *appendJob) checkMembers() (problems []error) {
	used := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(j.sources)) {
		if _, found := j.targets[name]; !found {
			problems = append(problems, job.Mismatchf("the target has no array %q", name))
		}
		for _, dim := range j.sources[name].Array.Dims {
			used[dim] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.targets)) {
		target := j.targets[name]
		switch _, found := j.sources[name]; {
		case found:
		case slices.Contains(target.Array.Dims, j.dim):
			problems = append(problems, job.Mismatchf("the source has no array %q, which would fall behind along %q", name, j.dim))
		case used[path.Base(name)] && isCoordinate(target, path.Base(name)):
			problems = append(problems, job.Mismatchf("the source has no coordinate %q to compare with the target's", name))
		}
	}
	return problems
}

// inheritUnits gives each array of cell bounds the units and calendar of its
// coordinate where it states none, as CF does. It changes no document.
func inheritUnits(ctx context.Context, arrays map[string]*handle.Node) error {
	var coordinates []*handle.Node
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		coordinates = append(coordinates, arrays[name])
	}
	// An array that is appended on its own has its coordinates beside it.
	if lone, found := arrays[""]; found && lone.Path != "" && lone.Attrs["units"] == nil {
		for _, dim := range lone.Array.Dims {
			if !fs.ValidPath(dim) || dim == "." {
				continue
			}
			dir := path.Join(path.Dir(lone.Path), dim)
			if n, err := hierarchy.Load(ctx, lone.Store, dir); err == nil {
				coordinates = append(coordinates, &handle.Node{Node: n, Path: dir})
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	owners := map[string]*handle.Node{}
	for _, c := range coordinates {
		for _, attribute := range []string{"bounds", "climatology"} {
			if name, _ := c.Attrs[attribute].(string); path.IsAbs(name) {
				owners[path.Clean(name)[1:]] = c
			} else if name != "" {
				owners[path.Join(path.Dir(c.Path), name)] = c
			}
		}
	}
	for name, bounds := range arrays {
		owner, found := owners[bounds.Path]
		if !found {
			continue
		}
		attrs := metadata.Doc{"units": owner.Attrs["units"], "calendar": owner.Attrs["calendar"]}
		maps.Copy(attrs, bounds.Attrs)
		inheriting := *bounds
		inheriting.Node = new(*bounds.Node)
		inheriting.Attrs = attrs
		arrays[name] = &inheriting
	}
	return nil
}

// encodingOf returns what an array's stored values mean to xarray.
func encodingOf(p *handle.Node) (cf.Encoding, error) {
	var missing nd.Fill
	if p.Format == 2 {
		missing = p.Array.Fill
	}
	return cf.Of(p.Array.DType, missing, p.Attrs)
}
