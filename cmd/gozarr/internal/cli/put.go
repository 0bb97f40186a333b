package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/virtual/npystore"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

type putFlags struct {
	stores storeFlags
	sel    nd.Selection
	format string
}

func newPutCommand() *cobra.Command {
	f := &putFlags{}
	cmd := &cobra.Command{
		Use:   "put LOCATION FILE",
		Short: "Write values into an array",
		Long: `Write a .npy file, or raw values from standard input if FILE is -, into an array.

The type must be the array's and the shape the selection's: nothing is cast or
broadcast. A .npy file may have either byte order and either axis order. Raw values
are as 'gozarr cat --format raw' prints them.

A wrong type, shape or size, or a value that the array's filters cannot store, is
refused before anything is written. For that, a pipe of more than 16 MiB is first
read into a file in $TMPDIR.`,
		Example: `  gozarr put image.zarr pixels.npy
  gozarr cat a.zarr --select 0 --format raw | gozarr put b.zarr --select 5 -`,
		Args: needArgs("LOCATION", "FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, name := cmd.InOrStdin(), "standard input"
			format := "raw"
			if args[1] != "-" {
				file, err := os.Open(args[1])
				if err != nil {
					return err
				}
				defer file.Close()
				in, name = file, args[1]
				format = "npy"
			} else if isTerminal(in) {
				return usagef("the values are binary: give a .npy file, or send them through a pipe")
			}
			f.format = cmp.Or(f.format, format)
			return f.stores.write(cmd.Context(), args[0], func(at *location.Location) error { return f.run(cmd, at, in, name) })
		},
	}
	addSelect(cmd, &f.sel)
	addChoice(cmd, &f.format, "format", "form of the input (default npy for a file, raw for -)", "npy", "raw")
	f.stores.addWriting(cmd)
	return cmd
}

func (f *putFlags) run(cmd *cobra.Command, at *location.Location, in io.Reader, name string) error {
	ctx := cmd.Context()
	a, err := openArray(ctx, at)
	if err != nil {
		return err
	}
	if err := handleOf(a).CheckWritable(); err != nil {
		return err
	}
	region, err := resolveSelection(a, f.sel)
	if err != nil {
		return err
	}
	refuse := func(err error) error {
		return advise(fmt.Errorf("%s: %w", name, err), "Nothing was written. Check the input, --select and --format.")
	}
	read := npystore.ReadRaw
	if f.format == "npy" {
		read = npystore.ReadNPY
	}
	// The input gets an axis of length 1 for each that an integer has picked.
	shape := make([]int, len(region.Axes))
	for i, axis := range region.Axes {
		shape[i] = axis.Count
	}
	input, err := read(ctx, in, a.DType(), shape)
	if err != nil {
		return refuse(err)
	}
	defer input.Close()
	values, err := handle.Open(ctx, input, "", handle.Defaults())
	if err != nil {
		return err
	}
	bar := startProgress(cmd, "writing", unitOf(a.DType()))
	defer bar.stop()
	options := streaming(a)
	options.Progress = bar.following(a.DType(), shape)
	began, err := blocks.Put(ctx, handleOf(a), f.sel, blocks.Whole(values), options)
	if err != nil && !began {
		return refuse(err)
	}
	if store.TraitsOf(at.Store).OneStep {
		return advise(err, "Nothing was written.")
	}
	return advise(err, "Some of the values may have been written; each stored object is wholly old or wholly new.")
}
