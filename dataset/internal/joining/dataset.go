package joining

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
)

// abovePrefix and the name of an axis stand for the path of a coordinate that lies above a source's node.
const abovePrefix = "../"

// dataset is all the metadata of one source.
type dataset struct {
	*input
	// tree is what the join takes of whole.
	tree, whole nodetree.Tree
	around      *matching.Surroundings
	// variables has the arrays by their paths below the root. Bounds have the units that they inherit.
	variables map[string]variable
	// indexes has the paths of the region indexes that are left out of the tree.
	indexes []string
}

// variable is an array of a source, ready to be read while that is open.
type variable struct {
	matching.Variable
	survey *job.Survey
	stamp  uint64
}

// load reads the metadata of an open source.
func (j *joiner) load(ctx context.Context, in *input, o *opened) (*dataset, error) {
	d := &dataset{input: in}
	fill := func(whole nodetree.Tree) error {
		d.whole = whole
		tree, err := j.pick(ctx, whole)
		if err != nil {
			return err
		}
		d.indexes = convention.New(tree.Metadata()).IndexesAlong(j.axis.Name)
		return d.fill(ctx, slices.DeleteFunc(tree, func(m nodetree.Member) bool { return slices.Contains(d.indexes, m.Rel) }))
	}
	if _, isForeign := store.As[virtual.Foreign](o.store); !isForeign {
		return d, nodetree.LoadSource(ctx, o.store, o.path, fill)
	}
	// No job is half way through such a file.
	tree, err := nodetree.Load(ctx, o.store, o.path)
	if err != nil {
		return nil, err
	}
	return d, fill(tree)
}

func (d *dataset) fill(ctx context.Context, tree nodetree.Tree) error {
	root := tree[0]
	d.tree = tree
	d.around = matching.NewSurroundings(root.Store, root.Path)
	for _, m := range tree {
		d.around.Nodes[m.Path] = m.Node
	}
	if _, err := d.around.At(ctx, matching.ParentOf(root.Path)); err != nil {
		return err
	}
	arrays := tree.Arrays()
	if err := d.addInherited(ctx, arrays); err != nil {
		return err
	}
	if err := d.around.InheritUnits(ctx, arrays); err != nil {
		return err
	}
	d.variables = make(map[string]variable, len(arrays))
	stored := d.whole.Arrays()
	for path, n := range arrays {
		// The stamp must be that of the array as it is opened again.
		survey, stamp, err := inspect(ctx, cmp.Or(stored[path], n))
		if err != nil {
			return errs.In(path, err)
		}
		d.variables[path] = variable{d.around.Variable(n), survey, stamp}
	}
	return nil
}

// addInherited adds the coordinates that lie above the root. They order the sources and are compared, but are not shown.
func (d *dataset) addInherited(ctx context.Context, arrays map[string]*handle.Node) error {
	if d.around.Root == "" {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(arrays)) {
		n := arrays[path]
		for axis, dim := range n.Array.Dims {
			coordinate, err := d.around.Resolve(ctx, n, dim)
			if err != nil {
				return err
			}
			fits := matching.IsCoordinate(coordinate, dim) && coordinate.Array.Shape[0] == n.Array.Shape[axis]
			if fits && !keypath.IsWithin(coordinate.Path, d.around.Root) {
				arrays[abovePrefix+dim] = coordinate
			}
		}
	}
	return nil
}

// sideFiles returns the paths of the files that are no nodes.
func (d *dataset) sideFiles(ctx context.Context) (paths []string, err error) {
	listed := map[string]*blocks.Inventory{}
	for path, v := range d.variables {
		listed[path] = v.survey.Stored
	}
	files, err := d.tree.SideFiles(ctx, convention.New(d.tree.Metadata()), listed)
	for _, file := range files {
		paths = append(paths, keypath.Relative(d.around.Root, file.Key))
	}
	return paths, err
}

// reload returns the metadata of a source that has been surveyed. Its arrays cannot be read.
func (j *joiner) reload(ctx context.Context, in *input) (*dataset, error) {
	if in == j.reference.input {
		return j.reference, nil
	}
	o, err := j.sources.acquire(ctx, in)
	if err != nil {
		return nil, inSource(in, err)
	}
	defer j.sources.release(o)
	d, err := j.load(ctx, in, o)
	if err != nil {
		return nil, inSource(in, err)
	}
	hasChanged := func(a *array) bool { return d.variables[a.path].stamp != a.in(in).stamp }
	if len(d.variables) != len(j.arrays) || slices.ContainsFunc(j.arrays, hasChanged) {
		return nil, inSource(in, errChanged)
	}
	return d, nil
}
