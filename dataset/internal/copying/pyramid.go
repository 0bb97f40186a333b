package copying

// A pyramid is a copy in which the levels of each image are made anew. This file plans one, and levels.go runs it.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/pyramid"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
)

// image is one pyramid of a job.
type image struct {
	*pyramid.Pyramid
	// dir is its group below the target.
	dir    string
	source *handle.Node
	levels []*Array
}

// imagePlanner gathers the nodes of a pyramid's target.
type imagePlanner struct {
	*Job
	sourceArrays map[string]*handle.Node
	byDir        map[string]*image
	// replaced has the paths of the source's own levels.
	replaced map[string]bool
	// consolidated has the groups that get consolidated metadata.
	consolidated map[string]bool
}

// planImages is planNodes for a pyramid. The levels of an image follow each other in j.arrays.
func (j *Job) planImages(ctx context.Context) (err error) {
	p := imagePlanner{Job: j, sourceArrays: j.sources.Arrays(), byDir: map[string]*image{}, replaced: map[string]bool{}, consolidated: map[string]bool{}}
	if slices.ContainsFunc(j.sources, func(m nodetree.Member) bool { return m.Array == nil && ome.IsImage(m.Attrs) }) {
		err = p.planHierarchy(ctx)
	} else {
		err = p.planLoneArray(ctx)
	}
	if err != nil {
		return err
	}
	metadata.SortMembers(j.tree)
	// What asks for the picked nodes wants to know the folders of the target.
	j.picked.nodes = nil
	consolidated := make([]bool, len(j.tree))
	for i, m := range j.tree {
		if i > 0 && m.Path == j.tree[i-1].Path {
			return fmt.Errorf("%w: %q is no level of its image, and has the name that one needs", fs.ErrInvalid, "/"+m.Path)
		}
		consolidated[i] = p.consolidated[m.Path]
		j.picked.nodes = append(j.picked.nodes, nodetree.Member{Rel: m.Path, Node: &handle.Node{Node: m.Node}})
	}
	return j.fitTree(consolidated)
}

// planLoneArray plans the image of an array, or of the only one in a group, such as a TIFF's.
func (p *imagePlanner) planLoneArray(ctx context.Context) error {
	root := p.sources[0]
	var paths []string
	for rel := range p.sourceArrays {
		paths = append(paths, rel)
	}
	if len(paths) == 0 {
		return fmt.Errorf("%w: the source is a group that holds no image and no array", errs.ErrNodeType)
	} else if len(paths) > 1 {
		return fmt.Errorf("%w: the source is no image, and holds %d arrays; name one of %s", errs.ErrNodeType, len(paths), convention.ListPaths(paths))
	}
	source := nodetree.Member{Rel: paths[0], Node: p.sourceArrays[paths[0]]}
	for _, m := range p.sources[1:] {
		if m.Array == nil {
			p.meaning.Notef(m.Rel, "this group is left out")
		}
	}
	described, err := describeWithImage(ctx, source.Node)
	if err != nil {
		return err
	}
	plan, err := pyramid.New(described, p.levelSpec(source), p.Pyramid)
	if err != nil {
		return err
	}
	var attrs metadata.Doc
	if root.Array == nil {
		attrs = root.Attrs
	}
	return p.addImage("", plan, source.Node, attrs)
}

// levelSpec returns the spec of a source as it would be in the target's format.
func (p *imagePlanner) levelSpec(source nodetree.Member) metadata.Spec {
	return p.meaning.Convert(source.Rel, source.Node.Node, convention.Target{Format: p.Format, InGroup: source.Rel != ""})
}

// planHierarchy plans a pyramid for each image, and a copy of all else.
func (p *imagePlanner) planHierarchy(ctx context.Context) error {
	if err := p.meaning.CheckConvertible(); err != nil && !ome.IsImage(p.sources[0].Attrs) {
		return fmt.Errorf("%w: only plates and collections of OME-Zarr 0.4 and 0.5 get pyramids; name one of the images", errors.ErrUnsupported)
	}
	for _, m := range p.sources {
		if m.Array == nil && ome.IsImage(m.Attrs) {
			if err := p.planImage(m); err != nil {
				return errs.In(m.Rel, err)
			}
		}
	}
	// The layout is that of levels.
	layout := p.Layout
	p.Layout = nil
	defer func() { p.Layout = layout }()
	emptied := p.emptiedGroups()
	for _, m := range p.sources {
		if p.replaced[m.Rel] || emptied[m.Rel] {
			continue
		}
		var err error
		if p.consolidated[m.Rel], err = hierarchy.IsConsolidated(ctx, m.Store, m.Path, m.Node.Node); err != nil {
			return err
		}
		if p.byDir[m.Rel] == nil {
			if err := p.planOther(ctx, m); err != nil {
				return errs.In(m.Rel, err)
			}
		}
	}
	return nil
}

// emptiedGroups returns the groups that hold nothing but levels of an image above them.
func (p *imagePlanner) emptiedGroups() map[string]bool {
	emptied := map[string]bool{}
	for rel := range p.replaced {
		for _, dir := range keypath.Ancestors(rel) {
			emptied[dir] = true
		}
	}
	for _, m := range p.sources {
		if !p.replaced[m.Rel] && (!emptied[m.Rel] || p.byDir[m.Rel] != nil) {
			for _, dir := range append(keypath.Ancestors(m.Rel), m.Rel) {
				delete(emptied, dir)
			}
		}
	}
	return emptied
}

func (p *imagePlanner) planImage(group nodetree.Member) error {
	parsed, err := ome.ParseImage(group.Attrs)
	if err != nil {
		return err
	}
	for _, level := range parsed.Levels {
		rel := keypath.Join(group.Rel, level.Path)
		p.replaced[rel] = p.sourceArrays[rel] != nil
	}
	first := nodetree.Member{Rel: keypath.Join(group.Rel, parsed.Levels[0].Path)}
	if first.Node = p.sourceArrays[first.Rel]; first.Node == nil {
		return fmt.Errorf("%w: its first level, %q, is no array", ome.ErrInvalid, parsed.Levels[0].Path)
	}
	var plan *pyramid.Pyramid
	if labelled := p.labelledBy(group.Rel); labelled != nil {
		plan, err = labelled.NewLabels(parsed, p.levelSpec(first))
	} else {
		plan, err = pyramid.New(parsed, p.levelSpec(first), p.Pyramid)
	}
	if err != nil {
		return err
	}
	return p.addImage(group.Rel, plan, first.Node, nil)
}

// labelledBy returns the image among whose labels a group lies, or nil.
func (p *imagePlanner) labelledBy(rel string) *image {
	for _, dir := range slices.Backward(keypath.Ancestors(rel)) {
		if im := p.byDir[dir]; im != nil && keypath.IsWithin(rel, keypath.Join(dir, ome.LabelsGroup)) {
			return im
		}
	}
	return nil
}

// planOther plans the copy of a node that is no image and no level.
func (p *imagePlanner) planOther(ctx context.Context, m nodetree.Member) error {
	if m.Array != nil {
		a, err := p.planArray(ctx, m)
		if err == nil {
			p.arrays = append(p.arrays, a)
			p.tree = append(p.tree, metadata.Member{Path: m.Rel, Node: a.Target.Node})
		}
		return err
	}
	// A list of labels has no version, so it follows an image of any.
	if labels, _ := ome.ParseLabels(m.Attrs); labels != nil && path.Base(m.Rel) == ome.LabelsGroup {
		attrs, err := ome.LabelsAttrs(m.Attrs, labels, ome.VersionFor(p.Format))
		if err != nil {
			return err
		}
		return p.addGroup(m.Rel, attrs)
	}
	group, err := p.planGroup(m)
	p.tree = append(p.tree, metadata.Member{Path: m.Rel, Node: group})
	return err
}

func (p *imagePlanner) addGroup(rel string, attrs metadata.Doc) error {
	group, err := metadata.Build(rel, p.Format, nil, attrs)
	p.tree = append(p.tree, metadata.Member{Path: rel, Node: group})
	return err
}

// addImage adds the group and the levels of a pyramid. others are more attributes for the group.
func (p *imagePlanner) addImage(dir string, plan *pyramid.Pyramid, source *handle.Node, others metadata.Doc) error {
	attrs, losses, err := plan.Attrs(p.Format, others)
	if err = cmp.Or(source.Unreadable, err); err != nil {
		return err
	}
	for _, loss := range losses {
		p.meaning.Notef(dir, "%s", loss)
	}
	plan.SkipMissing(source.Spec())
	im := &image{Pyramid: plan, dir: dir, source: source}
	for k, level := range plan.Image.Levels {
		spec, err := plan.Spec(k, pyramid.Layout{Format: p.Format, Change: p.Layout, Dir: dir})
		if err != nil {
			return err
		}
		target, err := describeTarget(spec)
		if err != nil {
			return err
		}
		a := &Array{Rel: keypath.Join(dir, level.Path), source: source, tallies: newTallyingStore(p.dst)}
		if target, err = p.fit(a.Rel, target); err != nil {
			return err
		}
		if a.Target, err = handle.Unpublished(a.tallies, keypath.Join(p.root, a.Rel), target, handle.Defaults()); err != nil {
			return err
		}
		im.levels = append(im.levels, a)
		p.tree = append(p.tree, metadata.Member{Path: a.Rel, Node: target})
	}
	p.arrays = append(p.arrays, im.levels...)
	p.images = append(p.images, im)
	p.byDir[dir] = im
	return p.addGroup(dir, attrs)
}
