package copying

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/blocks/scratch"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/ome"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Values sets every element of dst from src, which has the same shape and type.
// tempDir is where the temporary file lies if the settings name no store; "" is the system's folder.
func Values(ctx context.Context, dst, src *handle.Node, s job.Settings, tempDir string) error {
	if !slices.Equal(dst.Array.Shape, src.Array.Shape) {
		return fmt.Errorf("%w: the source has shape %v, and the target %v", nd.ErrShape, src.Array.Shape, dst.Array.Shape)
	}
	if dst.Array.DType != src.Array.DType {
		return fmt.Errorf("%w: the source holds %v, and the target %v", nd.ErrType, src.Array.DType, dst.Array.DType)
	}
	if err := errors.Join(src.Unreadable, dst.CheckWritable()); err != nil {
		return err
	}
	return ValuesFrom(ctx, dst, blocks.Whole(src), nil, s, tempDir)
}

// ValuesFrom is Values for any source, whose shape and type the caller has checked. step may be nil.
func ValuesFrom(ctx context.Context, dst *handle.Node, src blocks.Source, step blocks.Step, s job.Settings, tempDir string) error {
	t := blocks.New(src, step, blocks.Whole(dst))
	if err := t.Measure(ctx, t.Whole()); err != nil {
		return err
	}
	budget, err := blocks.Budget(s.Memory, t)
	if err != nil || s.DryRun {
		return err
	}
	o := blocks.Options{Memory: budget, Temp: s.Temp, TempDir: hierarchy.WorkFolder + "-" + rand.Text(), Progress: s.Progress}
	if s.Temp == nil {
		file := scratch.New(tempDir)
		defer file.Close()
		o.Temp = file
	}
	return blocks.Run(ctx, o, t)
}

// ArrayFile is a store with store.Traits.FixedLayout that can be written: a file
// that holds the values of one array, and has no room for a job's records.
type ArrayFile interface {
	store.Writer
	// HoldsImage reports whether the file also says what its axes and channels are.
	HoldsImage() bool
	// Describe returns the array that the file would hold and what it would leave out of an image, or why it cannot. It changes nothing.
	Describe(t nd.DType, shape []int, image *ome.Image, overwrite bool) (array *metadata.Node, notes []string, err error)
	// Begin starts the file that Describe has described. Each of its chunks must then be stored once.
	Begin(ctx context.Context) error
	// Folder is where the file lies, and so has room for its values.
	Folder() string
}

// NameSideFiles warns of the files in the folder of an array, for which an [ArrayFile] has no room.
func NameSideFiles(ctx context.Context, src *handle.Node, s job.Settings) error {
	tree := nodetree.Tree{{Node: src}}
	files, err := tree.SideFiles(ctx, convention.New(tree.Metadata()), nil)
	var paths []string
	for _, file := range files {
		paths = append(paths, keypath.Relative(src.Path, file.Key))
	}
	if paths != nil {
		s.Warn(convention.ListPaths(paths) + ": left out, since the target holds only the values")
	}
	return err
}

// DescribeFile returns the target of a copy to a file, and warns of what that leaves out. It changes nothing.
func DescribeFile(file ArrayFile, picked Picked, s job.Settings) (*handle.Node, error) {
	src := picked.Node
	switch {
	case src.Array == nil:
		return nil, fmt.Errorf("%w: the source is a group, and the target holds one array", errs.ErrNodeType)
	case s.Resume || s.Parts > 0 || s.Stage != "" || s.Format != 0:
		return nil, fmt.Errorf("%w: the target is written in one piece, and has no Zarr format", fs.ErrInvalid)
	case src.Unreadable != nil:
		return nil, src.Unreadable
	}
	array, notes, err := file.Describe(src.Array.DType, src.Array.Shape, picked.Image, s.Overwrite)
	if err != nil {
		return nil, err
	}
	for _, note := range slices.Concat(picked.Notes, notes) {
		s.Warn(note)
	}
	options := handle.Defaults()
	options.KeepFill = true
	return handle.Unpublished(file, "", array, options)
}
