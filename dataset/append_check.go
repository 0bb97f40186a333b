package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/big"
	"path"
	"slices"

	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/meta"
	"github.com/gozarr/zarr/nd"
)

func mismatchf(format string, args ...any) error {
	return fmt.Errorf("%w: "+format, append([]any{ErrMismatch}, args...)...)
}

// check pairs the arrays and finds every reason why the append would not be sound.
func (j *appendJob) check(ctx context.Context) error {
	problems := j.checkMembers()
	if err := errors.Join(inheritUnits(ctx, j.sources), inheritUnits(ctx, j.targets)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(j.sources)) {
		if target, found := j.targets[name]; found {
			p, err := newPairing(ctx, name, target, j.sources[name], j.dim)
			if problems = append(problems, inNode(name, err)); err == nil {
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
			return mismatchf("%q and %q differ in length along %q: %d and %d in the target, %d and %d in the source",
				first.path, p.path, j.dim, first.start, p.start, first.count, p.count)
		}
		if p.count > 0 {
			j.record.Lengths[p.path] = p.lengths()
		}
		if isCoordinate(p.target, j.dim) {
			if err := p.checkDirection(ctx); err != nil {
				return inNode(p.path, err)
			}
		}
	}
	if len(firstIn) == 0 {
		return mismatchf("no array has an axis named %q", j.dim)
	}
	return j.run(ctx, (*pairing).checking)
}

// isCoordinate reports whether an array labels the axis dim.
func isCoordinate(p placed, dim string) bool {
	return slices.Equal(p.Array.Dims, []string{dim}) && path.Base(p.dir) == dim
}

// checkMembers returns a problem for each array that one side lacks and needs.
func (j *appendJob) checkMembers() (problems []error) {
	used := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(j.sources)) {
		if _, found := j.targets[name]; !found {
			problems = append(problems, mismatchf("the target has no array %q", name))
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
			problems = append(problems, mismatchf("the source has no array %q, which would fall behind along %q", name, j.dim))
		case used[path.Base(name)] && isCoordinate(target, path.Base(name)):
			problems = append(problems, mismatchf("the source has no coordinate %q to compare with the target's", name))
		}
	}
	return problems
}

// inheritUnits gives each array of cell bounds the units and calendar of its
// coordinate where it states none, as CF does. It changes no document.
func inheritUnits(ctx context.Context, arrays map[string]placed) error {
	var coordinates []placed
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		coordinates = append(coordinates, arrays[name])
	}
	// An array that is appended on its own has its coordinates beside it.
	if lone, found := arrays[""]; found && lone.dir != "" && lone.Attrs["units"] == nil {
		for _, dim := range lone.Array.Dims {
			if !fs.ValidPath(dim) || dim == "." {
				continue
			}
			dir := path.Join(path.Dir(lone.dir), dim)
			if n, err := meta.Load(ctx, lone.store, dir); err == nil {
				coordinates = append(coordinates, placed{Node: n, store: lone.store, dir: dir})
			} else if !errors.Is(err, fs.ErrNotExist) {
				return publicError(err)
			}
		}
	}
	owners := map[string]placed{}
	for _, c := range coordinates {
		for _, attribute := range []string{"bounds", "climatology"} {
			if name, _ := c.Attrs[attribute].(string); path.IsAbs(name) {
				owners[path.Clean(name)[1:]] = c
			} else if name != "" {
				owners[path.Join(path.Dir(c.dir), name)] = c
			}
		}
	}
	for name, bounds := range arrays {
		owner, found := owners[bounds.dir]
		if !found {
			continue
		}
		attrs := meta.Doc{"units": owner.Attrs["units"], "calendar": owner.Attrs["calendar"]}
		maps.Copy(attrs, bounds.Attrs)
		bounds.Node = new(*bounds.Node)
		bounds.Attrs = attrs
		arrays[name] = bounds
	}
	return nil
}

// encodingOf returns what an array's stored values mean to xarray.
func encodingOf(p placed) (cf.Encoding, error) {
	var missing nd.Fill
	if p.Format == 2 {
		missing = p.Array.Fill
	}
	return cf.Of(p.Array.DType, missing, p.Attrs)
}

// checkDirection makes sure that a coordinate goes on as it was going, and that labels do not repeat.
func (p *pairing) checkDirection(ctx context.Context) error {
	encoding, err := encodingOf(p.target)
	if err != nil {
		return err
	}
	var last, least, greatest *big.Rat
	direction, labels := 0, map[string]bool{}
	visit := func(values nd.View, offset int, isNew bool) error {
		numbers, ordered := encoding.Ordinals(values)
		for i := range values.Len() {
			if !ordered {
				label, err := values.At(i)
				if key := fmt.Sprint(label); err != nil || isNew && labels[key] {
					return errors.Join(err, mismatchf("the label %q would be there twice", key))
				}
				labels[fmt.Sprint(label)] = true
				continue
			}
			if numbers[i] == nil && isNew {
				return mismatchf("position %d of the source's axis has no value", offset+i)
			}
			if numbers[i] != nil && last != nil {
				step := numbers[i].Cmp(last)
				if isNew && (step == 0 || step == -direction) {
					return mismatchf("the axis would overlap or turn back at position %d of the source: in the target's units, %s would follow %s",
						offset+i, spellRat(numbers[i]), spellRat(last))
				}
				// A target that is not in order says little by its last step.
				if isNew && numbers[i].Cmp(least) >= 0 && numbers[i].Cmp(greatest) <= 0 {
					return mismatchf("the axis would overlap at position %d of the source: in the target's units, %s lies between %s and %s",
						offset+i, spellRat(numbers[i]), spellRat(least), spellRat(greatest))
				}
				if step != 0 {
					direction = step
				}
			}
			if numbers[i] == nil {
				continue
			}
			if last = numbers[i]; least == nil || last.Cmp(least) < 0 {
				least = last
			}
			if greatest == nil || last.Cmp(greatest) > 0 {
				greatest = last
			}
		}
		return nil
	}
	const stretch = 1 << 20
	for _, isNew := range []bool{false, true} {
		length := p.start
		if isNew {
			length = p.count
		}
		for at := 0; at < length; at += stretch {
			values, err := p.readStretch(ctx, at, min(stretch, length-at), isNew)
			if err == nil {
				err = visit(values, at, isNew)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// readStretch returns part of a coordinate, from the source or the target, in the target's encoding.
func (p *pairing) readStretch(ctx context.Context, at, count int, fromSource bool) (nd.View, error) {
	sel := nd.Select(nd.Span(at, at+count))
	values, err := nd.New(p.target.Array.DType, count)
	if err != nil {
		return values, err
	}
	if !fromSource {
		return values, p.dst.Read(ctx, sel, values)
	}
	stored, err := nd.New(p.source.Array.DType, count)
	if err != nil {
		return values, err
	}
	return p.readSource(ctx, sel, stored, values)
}

func spellRat(r *big.Rat) string {
	if r.IsInt() {
		return r.RatString()
	}
	x, _ := r.Float64()
	return fmt.Sprint(x)
}
