package cli

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/cmd/gozarr/internal/sweepview"
	"github.com/gozarr/zarr/internal/format/jsondoc"
)

func newSweep() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Run, watch and read parameter sweeps",
		Long: `Run, watch and read parameter sweeps: one result for each cell of a grid, with a
mask of what is done. The folders are those of pipefunc's Zarr storage. Its
default storage, file_array, is read and continued too, and its dict storages are read.`,
		Example: `  gozarr sweep run out.zarr --axis lr=0.1,0.01 --axis seed=0:10 -- ./simulate --lr {lr} --seed {seed}
  gozarr sweep status out.zarr
  gozarr sweep table out.zarr --sort loss`,
	}
	cmd.AddCommand(newSweepStatus(), newSweepCat(), newSweepTable(), newSweepRun())
	return cmd
}

// sweepReader holds the flags of the commands that read sweeps.
type sweepReader struct {
	stores    storeFlags
	shapeMask []bool
}

func (s *sweepReader) add(cmd *cobra.Command) {
	s.stores.addReading(cmd)
	addFlag(cmd, &s.shapeMask, "shape-mask", "MASK", "which axes are swept, as in true,false, if nothing stored tells", parseShapeMask)
	offer(cmd, "shape-mask")
}

func parseShapeMask(text string) (mask []bool, _ error) {
	for word := range strings.SplitSeq(text, ",") {
		swept, err := strconv.ParseBool(strings.TrimSpace(word))
		if err != nil {
			return nil, errors.New("give true or false for each axis, such as true,false")
		}
		mask = append(mask, swept)
	}
	return mask, nil
}

func (s *sweepReader) each(cmd *cobra.Command, folder string, write func(sweepview.Result, io.Writer) error) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	err := sweepview.Each(cmd.Context(), s.stores.read, folder, s.shapeMask, func(r sweepview.Result) error { return write(r, out) })
	return cmp.Or(err, out.Flush())
}

func newSweepStatus() *cobra.Command {
	var reader sweepReader
	var asJSON, withLogs bool
	cmd := &cobra.Command{
		Use:   "status FOLDER",
		Short: "Count the cells that are done and missing",
		Long: `Count the cells that are done and missing, in a sweep or in each output of a
pipefunc run folder. One or two axes are drawn, with # for done and . for missing.
A cell in which pipefunc stored an error counts as failed, and is drawn as x.

A cell that failed in "sweep run" is missing, and is listed with the cause. In JSON,
"failures" has for each its "index", its "cell" by name, a "message", the "attempts"
and their "time", "log_bytes", and a "reason": exit with an "exit_status", signal with
a "signal", timeout, output, error, or from Go panic. With --logs it also has the "log",
without its first "log_cut" bytes.`,
		Example: `  gozarr sweep status out.zarr
  gozarr sweep status out.zarr --logs
  gozarr sweep status my_run --json`,
		Args: needArgs("FOLDER"),
		RunE: func(cmd *cobra.Command, args []string) error {
			columns, _ := terminalSize(cmd.OutOrStdout())
			return reader.each(cmd, args[0], func(r sweepview.Result, out io.Writer) error {
				status, err := r.Status(cmd.Context())
				if err == nil && (asJSON || !withLogs) {
					err = status.AddFailures(cmd.Context(), withLogs)
				}
				if err != nil {
					return err
				}
				if asJSON {
					line, err := jsondoc.Format(status, "")
					if err == nil {
						_, err = out.Write(append(line, '\n'))
					}
					return err
				}
				_, err = io.WriteString(out, status.Text(cmp.Or(columns, 120)))
				if err == nil && withLogs {
					err = r.WriteLogs(cmd.Context(), out)
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each sweep")
	cmd.Flags().BoolVar(&withLogs, "logs", false, "print the log of each cell that has failed")
	reader.add(cmd)
	return cmd
}

func newSweepCat() *cobra.Command {
	var reader sweepReader
	format := "table"
	cmd := &cobra.Command{
		Use:   "cat FOLDER",
		Short: "Print a line for each cell",
		Long: `Print a line for each cell, in C order. FOLDER is a sweep, a pipefunc run folder
or one of its .cloudpickle files. No pickled code is run. A cell that cannot be read
has its error in its line, and the exit status is then 1.

In JSON a line has an "index" and a "value", or with internal axes a "block". In place
of that it may have "missing", the cause as "failed" with pipefunc's "snapshot", or an
"error". For a whole run it also has an "output". None, bools, strings, lists and
ordinary numbers stand as themselves, and a float always has a point or an exponent.
Anything else is an object with a "type" and these keys:

  int (from 2^53), float (nan, inf, -inf, -0.0)   text
  complex                  re, im
  bytes, bytearray         hex
  tuple, set, frozenset    items
  dict, OrderedDict        items, which are pairs
  range                    start, stop, step
  timedelta                days, seconds, microseconds
  datetime, date           iso
  numpy.scalar             dtype, value
  numpy.ndarray            dtype, shape, flat items in C order
  global                   name, of a class or function
  object                   class, and any of args, keywords, state, items, entries

NumPy's times are counts of the unit in their dtype, and NaT is -2^63. The table
shows them as 2021-03-04, 90m or NaT.`,
		Example: `  gozarr sweep cat out.zarr
  gozarr sweep cat my_run/outputs/z --format json`,
		Args: needArgs("FOLDER"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return reader.each(cmd, args[0], func(r sweepview.Result, out io.Writer) error {
				if format == "json" {
					return r.WriteJSON(cmd.Context(), out)
				}
				return r.WriteTable(cmd.Context(), out)
			})
		},
	}
	addChoice(cmd, &format, "format", "how to print the cells", "table", "json")
	reader.add(cmd)
	return cmd
}
