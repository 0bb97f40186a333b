package cli

import (
	"bufio"
	"cmp"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/printer"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store/location"
)

type catFlags struct {
	stores storeFlags
	sel    nd.Selection
	format string
	strict bool
}

func newCatCommand() *cobra.Command {
	f := &catFlags{format: "table"}
	cmd := &cobra.Command{
		Use:   "cat LOCATION",
		Short: "Print an array's values",
		Long: `Print an array's values, in memory that does not grow with the array.

  table  like NumPy: a large array is abbreviated, and floats have 8 digits
  csv    the last axis runs along the line; a struct has a column for each field
  json   nested lists
  npy    a NumPy file
  raw    packed little-endian elements in C order; a string or bytes of any
         length follows its length as a uint32`,
		Example: `  gozarr cat weather.zarr/t2m --select time=0,lat=0:4
  gozarr cat weather.zarr/t2m --select=-1,::2 --format npy > last.npy`,
		Args: needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (f.format == "raw" || f.format == "npy") && isTerminal(cmd.OutOrStdout()) {
				return usagef("the format %s is binary: send it to a file or a pipe", f.format)
			}
			return f.stores.read(cmd.Context(), args[0], func(at *location.Location) error { return f.run(cmd, at) })
		},
	}
	addSelect(cmd, &f.sel)
	addChoice(cmd, &f.format, "format", "form of the output", "table", "csv", "json", "npy", "raw")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "fail on an absent chunk instead of printing the fill value")
	f.stores.addReading(cmd)
	return cmd
}

func (f *catFlags) run(cmd *cobra.Command, at *location.Location) error {
	a, err := openArray(cmd.Context(), at, optionIf(f.strict, zarr.Strict())...)
	if err != nil {
		return err
	}
	region, err := resolveSelection(a, f.sel)
	if err != nil {
		return err
	}
	out, shape := dataOut{cmd}, region.Shape()
	var p printer.Printer
	switch f.format {
	case "table":
		return f.printTable(cmd, a, region)
	case "csv":
		p = printer.NewCSV(out, a.DType(), shape, isTerminal(cmd.OutOrStdout()))
	case "json":
		p = printer.NewJSON(out, a.DType(), shape)
	default:
		return f.printBinary(cmd, a, shape)
	}
	if err := f.stream(cmd, a, shape, func(v nd.View) error { return blocks.Each(v, p.Print) }); err != nil {
		return err
	}
	return p.Close()
}

// stream passes the selection to use, with a progress bar unless that would mix with the values.
func (f *catFlags) stream(cmd *cobra.Command, a *zarr.Array, shape []int, use func(nd.View) error) error {
	source, err := blocks.Select(handleOf(a), f.sel)
	if err != nil {
		return err
	}
	bar := startProgress(cmd, "reading", unitOf(a.DType()))
	defer bar.stop()
	if !isFile(cmd.OutOrStdout()) && f.format != "table" {
		bar.stop()
	}
	options := streaming(a)
	options.Progress = bar.following(a.DType(), shape)
	return blocks.Stream(cmd.Context(), source, options, use)
}

func (f *catFlags) printBinary(cmd *cobra.Command, a *zarr.Array, shape []int) error {
	// The header waits in the buffer, so that nothing is printed if the first block fails.
	out := bufio.NewWriter(dataOut{cmd})
	if f.format == "npy" {
		if err := npyfile.WriteHeader(out, npyfile.Header{DType: a.DType(), Shape: shape}); err != nil {
			return advise(err, "Use --format json, csv or raw.")
		}
	}
	if err := f.stream(cmd, a, shape, func(v nd.View) error { return blocks.WriteCanonical(out, v) }); err != nil {
		return err
	}
	return out.Flush()
}

func (f *catFlags) printTable(cmd *cobra.Command, a *zarr.Array, region nd.Region) error {
	if f.strict {
		// What the table leaves out must be present too.
		if err := f.stream(cmd, a, region.Shape(), func(nd.View) error { return nil }); err != nil {
			return err
		}
	}
	width, _ := terminalSize(cmd.OutOrStdout())
	p := printer.NewTable(cmd.OutOrStdout(), a.DType(), region.Shape(), cmp.Or(width, 80))
	view, err := blocks.Pick(cmd.Context(), handleOf(a), region, printer.Shown(region.Shape()))
	if err == nil {
		err = blocks.Each(view, p.Print)
	}
	if err != nil {
		return err
	}
	return p.Close()
}
