package copying

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// picking is the part of a source that a copy takes.
type picking struct {
	// Part is zero if that is all of it.
	convention.Part
	// nodes describe the part as if it were stored so. A target is planned from them, but values are never read through them.
	nodes   nodetree.Tree
	meaning *convention.Dataset
	// conversions has those of the nodes whose values change.
	conversions map[*handle.Node]*conversion
}

// changes reports whether one of the nodes describes other values than its source stores.
func (p *picking) changes(m nodetree.Member) bool {
	return p.Cuts[m.Rel] != nil || p.conversions[m.Node] != nil
}

// pick returns the part of a tree that the settings ask for, converted as they ask. d is the tree's dataset.
func pick(ctx context.Context, sources nodetree.Tree, d *convention.Dataset, s job.Settings) (picking, error) {
	p, err := pickPart(ctx, sources, d, s)
	if err == nil && !s.Conversion.IsZero() {
		err = p.convert(d.Roles(), s.Conversion)
	}
	return p, err
}

func pickPart(ctx context.Context, sources nodetree.Tree, d *convention.Dataset, s job.Settings) (picking, error) {
	if s.Subset.IsZero() {
		return picking{nodes: sources, meaning: d}, nil
	}
	part, err := sources.Pick(ctx, d, s.Subset)
	if err != nil {
		return picking{}, err
	}
	root, arrays := sources[0], sources.Arrays()
	members, meaning, err := d.Subset(part, func(at string, n *metadata.Node) (*metadata.Node, error) {
		if arrays[at].Unreadable != nil {
			return nil, arrays[at].Unreadable
		}
		return cutDown(n, part.Cuts[at])
	})
	if err != nil {
		return picking{}, err
	}
	p := picking{Part: part, meaning: meaning}
	for _, m := range members {
		n, err := handle.Unpublished(root.Store, keypath.Join(root.Path, m.Path), m.Node, root.Options)
		if err != nil {
			return picking{}, err
		}
		p.nodes = append(p.nodes, nodetree.Member{Rel: m.Path, Node: n})
	}
	return p, nil
}

// cutDown returns an array in the shape of some of its positions, with chunks and shards no larger than that needs.
func cutDown(n *metadata.Node, cuts []nd.Axis) (*metadata.Node, error) {
	old := n.Spec()
	if err := old.Simplify(true); err != nil {
		return nil, err
	}
	spec := old
	spec.Shape, spec.Chunks, spec.Shards, spec.Dims = []int{}, []int{}, nil, nil
	for i, cut := range cuts {
		if cut.Dropped {
			continue
		}
		length := max(cut.Count, 1)
		chunk := min(old.Chunks[i], length)
		spec.Shape = append(spec.Shape, cut.Count)
		spec.Chunks = append(spec.Chunks, chunk)
		if old.Shards != nil {
			spec.Shards = append(spec.Shards, chunk*min(old.Shards[i]/old.Chunks[i], (length-1)/chunk+1))
		}
		if old.Dims != nil {
			spec.Dims = append(spec.Dims, old.Dims[i])
		}
	}
	if len(spec.Shape) < len(cuts) {
		spec.Codecs = slices.DeleteFunc(spec.Codecs, func(c codec.Spec) bool { return c.Name == metadata.TransposeName })
	}
	built, err := describeTarget(spec)
	if err != nil {
		// Some codecs, such as those for pictures, suit only chunks of certain shapes.
		spec.Codecs = nil
		if built, err = describeTarget(spec); err != nil {
			return nil, err
		}
	}
	return convention.RestoreDetails(n, built)
}

// leavesOut reports whether a key below the source lies in a node that the copy does not take.
func (j *Job) leavesOut(rel string, isNode map[string]bool) bool {
	return j.picked.Kept != nil && slices.ContainsFunc(keypath.Ancestors(rel), func(dir string) bool { return isNode[dir] && !j.picked.Kept[dir] })
}

// takenSources returns the source's nodes that the copy takes, whole or in part.
func (j *Job) takenSources() nodetree.Tree {
	if j.picked.Kept == nil {
		return j.sources
	}
	return slices.DeleteFunc(slices.Clone(j.sources), func(m nodetree.Member) bool { return !j.picked.Kept[m.Rel] })
}

// pickSideFiles removes the files of the nodes that are left out, and names the others, which tell of the whole source.
func (j *Job) pickSideFiles(files []store.Entry) []store.Entry {
	if j.picked.Kept == nil {
		return files
	}
	isNode := j.sources.Folders()
	files = slices.DeleteFunc(files, func(file store.Entry) bool { return j.leavesOut(j.inSource(file), isNode) })
	for _, file := range files {
		j.meaning.Notef(j.inSource(file), "this file is copied as it is, and may not be true of the subset")
	}
	return files
}

// values returns what the copy takes of n, which is the array's source on some store.
func (a *Array) values(n *handle.Node) blocks.Source { return nodetree.PartValues(n, a.part, a.Rel) }

// isCut reports whether the copy takes only part of the array, or changes its labels or its values.
func (a *Array) isCut() bool { return a.part.Cuts[a.Rel] != nil || a.conversion != nil }

// makePartTransfer is makeTransfer for an array that is cut.
func (j *Job) makePartTransfer(ctx context.Context, a *Array) (err error) {
	cuts := a.part.Cuts[a.Rel]
	if a.survey, err = job.SurveyPart(ctx, a.source, cuts); err != nil {
		return err
	}
	if err := a.Target.CheckEncode(); err != nil {
		return err
	}
	values := a.values(a.survey.Source)
	a.Transfer = blocks.New(values, a.conversion.step(), blocks.Whole(a.Target))
	a.Name = a.Rel
	a.storesAbsent = j.mustStoreAbsent(a)
	_, isShifted := a.part.Shifts[a.Rel]
	switch sparse := a.survey.Sparse(); {
	case isShifted:
		// A label that the type cannot hold must show before the target changes.
		return blocks.Run(ctx, j.Streaming(a.source.Store), blocks.CheckValues(values))
	case sparse != nil && !a.storesAbsent && a.absentReadsAlike():
		a.Occupied = blocks.NewSubset(a.source, cuts).Occupied(sparse)
	}
	return a.Measure(ctx, a.Whole())
}

// checkPart returns a transfer that decodes and converts what the copy takes of an array.
func (a *Array) checkPart(ctx context.Context) (*blocks.Transfer, error) {
	t := a.conversion.check(a.values(a.survey.Source))
	t.Occupied = a.Occupied
	return t, t.Measure(ctx, t.Whole())
}

// Picked is the values that the settings ask for of one array.
type Picked struct {
	// Node describes them, but must not be read.
	Node *handle.Node
	// Step, unless nil, makes them of those of Source.
	Source blocks.Source
	Step   blocks.Step
	// Array is what they are taken from, and cuts their positions in it, or nil for all.
	Array *handle.Node
	cuts  []nd.Axis
	// Image is what [PickImage] knows of them, and Notes names what that leaves out of the source.
	Image *ome.Image
	Notes []string
}

// PickArray returns what a target that holds only values takes of a node. It warns of a conversion that is left undone.
func PickArray(ctx context.Context, src *handle.Node, s job.Settings) (Picked, error) {
	if src.Array == nil || src.Unreadable != nil {
		return Picked{Node: src}, src.Unreadable
	}
	s.Conversion.ValuesOnly = true
	tree := nodetree.Tree{{Node: src}}
	p, err := pickPart(ctx, tree, convention.New(tree.Metadata()), s)
	if err != nil {
		return Picked{}, err
	}
	if !s.Conversion.IsZero() {
		p.meaning = convention.New(p.nodes.Metadata()) // the notes so far are about attributes
		if err := p.convert(nil, s.Conversion); err != nil {
			return Picked{}, err
		}
		for _, warning := range p.meaning.Warnings() {
			s.Warn(warning)
		}
	}
	n := p.nodes[0].Node
	return Picked{Node: n, Source: nodetree.PartValues(src, p.Part, ""), Step: p.conversions[n].step(), Array: src, cuts: p.Cuts[""]}, nil
}
