package copying

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
)

// imageSource is an array on its way to a file that holds an image.
type imageSource struct {
	array *handle.Node
	image *ome.Image
	// leftOut has the paths of the nodes and files that the target lacks, and notes says what else it does.
	leftOut, notes []string
}

// PickImage is [PickArray] for a file that holds an image. A group stands for its first level.
func PickImage(ctx context.Context, src *handle.Node, s job.Settings) (picked Picked, err error) {
	from := &imageSource{array: src}
	if src.Array == nil {
		err = from.enter(ctx, src, "")
	} else {
		from.image, err = describeWithImage(ctx, src)
	}
	if err != nil {
		return picked, err
	}
	if err := from.noteOmissions(ctx, src); err != nil {
		return picked, err
	}
	picked, err = PickArray(ctx, from.named(), s)
	if err != nil {
		return picked, err
	}
	picked.Image = from.image
	if picked.cuts != nil {
		picked.Image = from.image.Part(from.array.Array.Shape, picked.cuts)
	}
	warnings := from.notes
	if from.leftOut != nil {
		warnings = append(warnings, convention.ListPaths(from.leftOut)+": left out, since the target holds one array")
	}
	if keys := ome.UndescribedKeys(picked.Node.Attrs); keys != nil {
		warnings = append(warnings, "these attributes of the array are left out: "+jsondoc.Brief(keys))
	}
	for _, what := range picked.Image.Omitted {
		warnings = append(warnings, "left out: "+what)
	}
	picked.Array, picked.Notes = from.array, warnings
	return picked, nil
}

// describeWithImage returns what is known of an array, also from the image that it is a level of.
func describeWithImage(ctx context.Context, n *handle.Node) (*ome.Image, error) {
	dir, attrs, err := nodetree.ImageAbove(ctx, n)
	if err != nil {
		return nil, err
	}
	return ome.Describe(n.Node, keypath.Relative(dir, n.Path), attrs)
}

// enter finds the first level of the group at rel below the source. A TIFF or a collection stands for its only image.
func (from *imageSource) enter(ctx context.Context, group *handle.Node, rel string) error {
	outlines, name := ome.Outlines(group.Attrs), "0"
	isImage := len(outlines) > 0 && len(outlines[0].Paths) > 0
	if isImage {
		name = outlines[0].Paths[0]
		for _, other := range outlines[0].Paths[1:] {
			from.leftOut = append(from.leftOut, keypath.Join(rel, other))
		}
	} else if err := checkOneImage(ctx, group, rel); err != nil {
		return err
	}
	if err := from.leaveOthers(ctx, group, rel, name); err != nil {
		return err
	}
	member, err := handle.Open(ctx, group.Store, keypath.Join(group.Path, name), group.Options)
	switch {
	case err != nil && !isImage && errors.Is(err, fs.ErrNotExist), err == nil && member.Array == nil && isImage:
		return errNoImage
	case err != nil:
		return err
	case member.Array == nil:
		return from.enter(ctx, member, keypath.Join(rel, name))
	}
	from.array = member
	from.image, err = ome.Describe(member.Node, name, group.Attrs)
	return err
}

var errNoImage = fmt.Errorf("%w: the source is a group that is not one image, and the target holds one array; name an image or an array in it", errs.ErrNodeType)

// checkOneImage fails unless a group numbers its images, and has no second.
func checkOneImage(ctx context.Context, group *handle.Node, rel string) error {
	_, isForeign := store.As[virtual.Foreign](group.Store)
	if rel != "" || !isForeign && !ome.IsCollection(group.Attrs) {
		return errNoImage
	}
	hasSecond, err := hierarchy.Exists(ctx, group.Store, keypath.Join(group.Path, "1"))
	if err == nil && hasSecond {
		return errNoImage
	}
	return err
}

// leaveOthers notes all that a group holds beside the member at a path.
func (from *imageSource) leaveOthers(ctx context.Context, group *handle.Node, rel, taken string) error {
	if keys := slices.Sorted(maps.Keys(ome.Beyond(group.Attrs))); keys != nil {
		from.notes = append(from.notes, fmt.Sprintf("these attributes of the group /%s are left out: %s", rel, jsondoc.Brief(keys)))
	}
	folder, _, _ := strings.Cut(taken, "/")
	for entry, err := range objects.List(ctx, group.Store, group.Path, false) {
		name := keypath.Relative(group.Path, entry.Key)
		switch {
		case errors.Is(err, errs.ErrCannotList):
			from.notes = append(from.notes, "the source cannot be listed; any labels and files that it has are left out")
			return nil
		case err != nil:
			return err
		case name != folder && !metadata.IsDocument(name) && !strings.HasPrefix(name, "."):
			from.leftOut = append(from.leftOut, keypath.Join(rel, name))
		}
	}
	return nil
}

// noteOmissions passes on what a file of another format does not show of the source.
func (from *imageSource) noteOmissions(ctx context.Context, src *handle.Node) error {
	file, isForeign := store.As[virtual.Foreign](src.Store)
	if !isForeign {
		return nil
	}
	omissions, err := file.Omissions(ctx, src.Path, false)
	for _, omission := range omissions {
		from.notes = append(from.notes, "/"+keypath.Relative(src.Path, omission.Path)+": "+omission.Text)
	}
	return err
}

// named returns the array with the image's names for its axes if it has none, so that a subset can use them.
func (from *imageSource) named() *handle.Node {
	names := ome.Names(from.image.Axes)
	if from.array.Array.Dims != nil || slices.Contains(names, "") {
		return from.array
	}
	n, m, a := *from.array, *from.array.Node, *from.array.Array
	a.Dims = names
	m.Array = &a
	n.Node = &m
	return &n
}
