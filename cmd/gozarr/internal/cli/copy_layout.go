package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/layout"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

func (l *layoutFlags) isGiven() bool {
	return l.chunks.Given() || l.shards.Given() || l.compressor != nil || l.format != 0 || l.keepCodecs
}

// membersOf describes a node and all below it, by their paths below it.
func membersOf(ctx context.Context, node zarr.Node) ([]zarr.Member, error) {
	root := zarr.Member{Format: node.Format(), Attrs: node.Attrs()}
	group, ok := node.(*zarr.Group)
	if !ok {
		root.Array = new(node.(*zarr.Array).Spec())
		return []zarr.Member{root}, nil
	}
	members, err := group.Walk(ctx)
	return append([]zarr.Member{root}, members...), err
}

// arraysOf describes the arrays at and below a node, by their paths below it.
func arraysOf(ctx context.Context, node zarr.Node) (map[string]zarr.Spec, error) {
	members, err := membersOf(ctx, node)
	specs := map[string]zarr.Spec{}
	for _, m := range members {
		if m.Array != nil {
			specs[m.Path] = *m.Array
		}
	}
	return specs, err
}

// meaningOf lets the conventions answer for some members, as far as attributes and axes tell.
func meaningOf(members []zarr.Member) *convention.Dataset {
	nodes := make([]metadata.Member, len(members))
	for i, m := range members {
		nodes[i] = metadata.Member{Path: m.Path, Node: &metadata.Node{Format: m.Format, Attrs: m.Attrs}}
		if m.Array != nil {
			nodes[i].Array = &metadata.Array{Layout: metadata.Layout{Shape: m.Array.Shape}, Dims: m.Array.Dims}
		}
	}
	return convention.New(nodes)
}

// relayout edits the spec of the array at a path.
type relayout func(path string, spec *zarr.Spec) error

// forCopy returns what the flags do to each array of a source. first, unless nil, is what they did
// in the first release, whose unfinished copies can be resumed: it paid no regard to coordinates, levels or conventions.
// picked, unless nil, has the arrays that the extents must suit in place of the source's.
func (l *layoutFlags) forCopy(ctx context.Context, source zarr.Node, picked []zarr.Spec) (change, first relayout, err error) {
	sharded := len(l.shards.Values) > 0
	if sharded && l.format == 2 {
		return nil, nil, usagef("--shards: Zarr v2 has no shards")
	}
	if l.keepCodecs && l.compressor != nil {
		return nil, nil, usagef("use one of --keep-codecs and --compressor")
	}
	var kept map[string]zarr.Spec
	if l.keepCodecs {
		if kept, err = arraysOf(ctx, source); err != nil {
			return nil, nil, err
		}
	}
	if l.keepJoined {
		if kept, err = l.keptOfJoin(ctx, source); err != nil {
			return nil, nil, err
		}
	}
	apply := func(path string, spec *zarr.Spec, chunks, shards layout.Extents) error {
		if spec.Codecs == nil {
			spec.Codecs = kept[path].Codecs
		}
		return l.apply(source, spec, chunks, shards)
	}
	plain := func(path string, spec *zarr.Spec) error { return apply(path, spec, l.chunks, l.shards) }
	if !l.chunks.Given() && !sharded {
		return plain, nil, nil
	}
	members, err := membersOf(ctx, source)
	if err != nil {
		return nil, nil, err
	}
	meaning := meaningOf(members)
	var specs []zarr.Spec
	dims := map[string][]string{}
	for _, m := range members {
		if m.Array != nil {
			spec := *m.Array
			spec.Dims = meaning.Dims(m.Path)
			specs = append(specs, spec)
			dims[m.Path] = spec.Dims
		}
	}
	if picked != nil {
		specs = picked
	}
	if err := errors.Join(layout.CheckUsed("--chunks", l.chunks, specs), layout.CheckUsed("--shards", l.shards, specs)); err != nil {
		return nil, nil, &usageError{err}
	}
	coordinates := meaning.Coordinates()
	change = func(path string, spec *zarr.Spec) error {
		if own := spec.Dims; own == nil && len(dims[path]) == len(spec.Shape) {
			spec.Dims = dims[path]
			defer func() { spec.Dims = own }()
		}
		switch {
		case coordinates[path]:
			chunks, shards := layout.ForCoordinate(*spec, l.chunks, l.shards)
			return apply(path, spec, chunks, shards)
		case meaning.IsLevel(path):
			return layout.ChangeLevel(spec, l.chunks, l.shards, func(shards layout.Extents) error { return apply(path, spec, l.chunks, shards) })
		}
		return plain(path, spec)
	}
	hasLevels := slices.ContainsFunc(members, func(m zarr.Member) bool { return meaning.IsLevel(m.Path) })
	if !hasLevels && l.chunks.Names == nil && l.shards.Names == nil {
		return change, nil, nil
	}
	return change, plain, nil
}

// holdsImage reports whether a target is a file that takes an image, and not only an array.
func holdsImage(to *location.Location) bool {
	file, ok := store.As[interface{ HoldsImage() bool }](to.Store)
	return ok && file.HoldsImage()
}

func (l *layoutFlags) apply(source zarr.Node, spec *zarr.Spec, chunks, shards layout.Extents) (err error) {
	if len(l.shards.Values) > 0 && spec.Format == 2 {
		return advise(usagef("--shards: Zarr v2 has no shards"), "Add --zarr-format 3.")
	}
	if store.TraitsOf(source.Store()).FixedLayout {
		spec.Codecs = l.compressor
		*spec, err = layout.Complete(*spec, chunks, shards)
	} else {
		err = layout.Change(spec, chunks, shards, l.compressor)
	}
	if err != nil {
		return &usageError{err}
	}
	return nil
}
