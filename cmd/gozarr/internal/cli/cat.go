package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/printer"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

type catFlags struct {
	stores         storeFlags
	pick           pickFlags
	format         string
	strict, decode bool
}

func newCatCommand() *cobra.Command {
	f := &catFlags{format: "table"}
	cmd := &cobra.Command{
		Use:   "cat LOCATION",
		Short: "Print an array's values, or a group's as rows",
		Long: `Print an array's values, in memory that does not grow with the array.

  table  like NumPy: a large array is abbreviated, and floats have 8 digits
  csv    the last axis runs along the line; a struct has a column for each field
  json   nested lists in strict JSON: "NaN" and "Infinity" as text, complex numbers
         as pairs, dates as ISO text, durations as counts, bytes in base64, and
         structs as objects
  npy    a NumPy file; types that NumPy lacks, such as string, are refused
  raw    packed little-endian elements in C order; a string or bytes of any
         length follows its length as a uint32

npy and raw are not sent to a terminal.

With --decode, values are unpacked, what is missing or outside the valid range
is NaN, and dates are ISO text of their own calendar, or NaT. In npy and raw,
packed values are float64, and integers that may be missing are floats.

A group is printed decoded, as csv or as a json list of objects, with a row for
each element in C order. The columns are the coordinates of the axes that remain
(or positions, if an axis has none), the other coordinates along those axes, and
the variables. One variable must have the axes of all, and the others repeat
along those that they lack. What is missing is empty, or null.`,
		Example: `  gozarr cat weather.zarr/t2m --select time=0,lat=0:4
  gozarr cat weather.zarr/t2m --select=-1,::2 --format npy > last.npy
  gozarr cat weather.zarr/t2m --where time=2020-03-01T06:00:00,lat=35..60 --decode
  gozarr cat weather.zarr --vars t2m,rain --where lat=52.4,lon=13.1 --format csv`,
		Args: needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (f.format == "raw" || f.format == "npy") && isTerminal(cmd.OutOrStdout()) {
				return usagef("the format %s is binary: send it to a file or a pipe", f.format)
			}
			if err := f.pick.check(); err != nil {
				return err
			}
			run := func(at *location.Location, node zarr.Node) error {
				if a, isArray := node.(*zarr.Array); isArray {
					return f.printArray(cmd, a)
				}
				return f.printGroup(cmd, at, node.(*zarr.Group))
			}
			return f.stores.read(cmd.Context(), args[0], withNode(cmd.Context(), run, optionIf(f.strict, zarr.Strict())...))
		},
	}
	f.pick.add(cmd)
	addChoice(cmd, &f.format, "format", "form of the output", "table", "csv", "json", "npy", "raw")
	cmd.Flags().BoolVar(&f.decode, "decode", false, "print what the stored values stand for: unpacked, NaN if missing, dates as text")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "fail on an absent chunk instead of printing the fill value")
	f.stores.addReading(cmd)
	return cmd
}

// startProgress returns a bar that stays hidden where it would mix with the values.
func (f *catFlags) startProgress(cmd *cobra.Command, unit progressUnit) *progress {
	bar := startProgress(cmd, "reading", unit)
	if !isFile(cmd.OutOrStdout()) && f.format != "table" {
		bar.stop()
	}
	return bar
}

func (f *catFlags) printGroup(cmd *cobra.Command, at *location.Location, group *zarr.Group) error {
	if f.format != "csv" && f.format != "json" {
		return refuseGroup(cmd, at, group)
	}
	asked, part, err := f.pick.asked(cmd, group)
	if err != nil {
		return err
	}
	table, err := part.Table(asked)
	if errors.Is(err, variables.ErrNoTable) {
		return advise(err, "Choose some with --vars or --drop, or pick one position of an axis with --where or --select.")
	}
	if err != nil {
		return err
	}
	bar := f.startProgress(cmd, inItems)
	defer bar.stop()
	rows := printer.Rows{
		JSON:     f.format == "json",
		Terminal: isTerminal(cmd.OutOrStdout()),
		Reading:  blocks.Streaming(0, store.TraitsOf(group.Store()).Remote),
		Warn:     func(message string) { notef(cmd, "warning: %s", message) },
	}
	rows.Reading.Progress = bar.following(nd.Uint8, table.Shape)
	return rows.Write(cmd.Context(), dataOut{cmd}, table)
}

func refuseGroup(cmd *cobra.Command, at *location.Location, group *zarr.Group) error {
	err := fmt.Errorf("%s is a group, not an array", at)
	members, _ := group.Members(cmd.Context()) // only for advice
	var names []string
	for _, member := range members {
		names = append(names, member.Path)
	}
	if names == nil {
		return err
	}
	return advise(err, "Print it as rows with --format csv or json, or add one of its members to the location: %s", display.Brief(strings.Join(names, ", "), 200))
}
