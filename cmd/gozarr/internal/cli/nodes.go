package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

// openNode opens the array or group at a location.
func openNode(ctx context.Context, at *location.Location, opts ...zarr.Option) (zarr.Node, error) {
	node, err := location.Load(ctx, at, zarr.OpenNode, opts...)
	if errors.Is(err, fs.ErrNotExist) {
		unfinished := hierarchy.CheckFinished(ctx, at.Store, append(keypath.Ancestors(at.Path), at.Path)...)
		if errors.Is(unfinished, dataset.ErrUnfinished) {
			return nil, fmt.Errorf("%w: %w", err, unfinished)
		}
		if inRepository(at) && at.Path == "" {
			return nil, advise(err, "This version of the repository is empty. 'gozarr repo log' lists its history, and 'gozarr copy' fills it.")
		}
		return nil, advise(err, "%s", adviceOnAbsent(ctx, at))
	}
	return node, err
}

const absentAdvice = "Check the path. 'gozarr tree' lists the nodes of a hierarchy."

// adviceOnAbsent says what may have been meant by a location that has no node.
func adviceOnAbsent(ctx context.Context, at *location.Location) string {
	const joining = "Name one file, or join several with 'gozarr copy' and --concat AXIS"
	text := strings.TrimRight(at.String(), "/")
	if strings.Contains(text, "*") {
		return "Only copy --concat and append expand a pattern. " + joining + "."
	}
	if store.TraitsOf(at.Store).Folder == "" {
		return absentAdvice
	}
	for entry, err := range objects.List(ctx, at.Store, at.Path, false) {
		if err != nil {
			break
		}
		ext := path.Ext(entry.Key)
		if !entry.Folder && slices.Contains([]string{".nc", ".nc4", ".h5", ".hdf5", ".tif", ".tiff", ".npy"}, strings.ToLower(ext)) {
			return fmt.Sprintf("It is a folder of files. %s, with the pattern '%s/*%s' as the source.", joining, text, ext)
		}
	}
	return absentAdvice
}

// withNode returns a function that opens the node at a location, and calls use with it.
func withNode(ctx context.Context, use func(*location.Location, zarr.Node) error, opts ...zarr.Option) func(*location.Location) error {
	return func(at *location.Location) error {
		node, err := openNode(ctx, at, opts...)
		if err != nil {
			return err
		}
		return use(at, node)
	}
}

// openArray opens the array at a location. Given a group, it names the arrays that may have been meant.
func openArray(ctx context.Context, at *location.Location, opts ...zarr.Option) (*zarr.Array, error) {
	node, err := openNode(ctx, at, opts...)
	if err != nil {
		return nil, err
	}
	group, ok := node.(*zarr.Group)
	if !ok {
		return node.(*zarr.Array), nil
	}
	err = fmt.Errorf("%s is a group, not an array", at)
	members, _ := group.Members(ctx) // only for advice
	var names []string
	for _, member := range members {
		names = append(names, member.Path)
	}
	if len(names) == 0 {
		return nil, err
	}
	return nil, advise(err, "Add one of its members to the location: %s", display.Brief(strings.Join(names, ", "), 200))
}

// warnOfOmissions names what a file of another format has in a node, and with deep below it, that Zarr cannot express.
func warnOfOmissions(cmd *cobra.Command, node zarr.Node, deep bool) error {
	notes := convention.New(nil)
	err := virtual.NameOmissions(cmd.Context(), node.Store(), node.Path(), deep, notes.Notef)
	for _, warning := range notes.Warnings() {
		notef(cmd, "warning: %s", warning)
	}
	return err
}

// dataOut is standard output for streams, on which Ctrl-C ends a write that waits for its reader.
type dataOut struct{ cmd *cobra.Command }

func (o dataOut) Write(p []byte) (int, error) {
	err := sched.Interruptible(o.cmd.Context(), func() error {
		_, err := o.cmd.OutOrStdout().Write(p)
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// printJSON writes a value as indented JSON.
func printJSON(w io.Writer, value any) error {
	text, err := jsondoc.Format(value, "  ")
	if err == nil {
		_, err = fmt.Fprintln(w, display.ReadableJSON(text))
	}
	return err
}

func resolveSelection(a *zarr.Array, sel nd.Selection) (nd.Region, error) {
	region, err := sel.Resolve(a.Shape(), a.Dims())
	return region, advise(err, "The array has shape %s.", display.NamedShape(a.Shape(), a.Dims()))
}

// handleOf returns the handle on which the block engine works.
func handleOf(node zarr.Node) *handle.Node {
	if a, isArray := node.(*zarr.Array); isArray {
		return (*handle.Ref)(a).Current()
	}
	return (*handle.Ref)(node.(*zarr.Group)).Current()
}

// streaming returns how the values of an array are moved in small blocks.
func streaming(a *zarr.Array) blocks.Options {
	return blocks.Streaming(0, store.TraitsOf(a.Store()).Remote)
}
