package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/cmd/gozarr/internal/sweepview"
)

type sweepTable struct {
	reader       sweepReader
	format, sort string
	descending   bool
}

func newSweepTable() *cobra.Command {
	t := sweepTable{format: "table"}
	cmd := &cobra.Command{
		Use:   "table FOLDER",
		Short: "Print a row for each cell: its parameters, then its result",
		Long: `Print a row for each cell: its parameter values, then its result, with a column for
each key of a dict. Any other result, or a block, is in the column "value". Lists,
arrays and nested dicts are JSON, and None is null. What a cell lacks is empty.
The column "error" has an error that pipefunc stored, or why a cell cannot be read;
in the latter case the exit status is 1. A cell that failed in "sweep run" is missing,
and "sweep status" says why. A key with the name of a parameter becomes result.KEY.

The parameters of a pipefunc output are the run's inputs that vary with its cells.
An axis without any shows its positions. For a whole run the outputs follow each
other, and the column "output" names them.

--sort puts numbers before texts, and last the rows with NaN, None or nothing.
A parameter's text that spells a number counts as that number.`,
		Example: `  gozarr sweep table out.zarr --sort loss
  gozarr sweep table my_run/outputs/fit --format csv > fit.csv`,
		Args: needArgs("FOLDER"),
		RunE: func(cmd *cobra.Command, args []string) error { return t.run(cmd, args[0]) },
	}
	addChoice(cmd, &t.format, "format", "how to print the rows", "table", "csv", "json")
	cmd.Flags().StringVar(&t.sort, "sort", "", "order the rows by the column `KEY`, smallest first")
	cmd.Flags().BoolVar(&t.descending, "descending", false, "with --sort, put the largest first")
	offer(cmd, "sort")
	t.reader.add(cmd)
	return cmd
}

func (t *sweepTable) run(cmd *cobra.Command, folder string) error {
	sorted := cmd.Flags().Changed("sort")
	if t.descending && !sorted {
		return usagef("--descending needs --sort")
	}
	table := sweepview.Table{Warn: func(message string) { notef(cmd, "warning: %s", message) }}
	// What could be read is printed, whatever could not.
	readErr := t.reader.each(cmd, folder, func(r sweepview.Result, _ io.Writer) error { return table.Add(cmd.Context(), r) })
	if readErr != nil && (table.IsEmpty() || cmd.Context().Err() != nil) {
		return readErr
	}
	if sorted {
		if err := table.Sort(t.sort, t.descending); err != nil {
			return errors.Join(readErr, err)
		}
	}
	return errors.Join(readErr, t.write(cmd.OutOrStdout(), &table))
}

func (t *sweepTable) write(w io.Writer, table *sweepview.Table) error {
	switch t.format {
	case "csv":
		return table.Records().WriteCSV(w, isTerminal(w))
	case "json":
		return table.Records().WriteJSON(w)
	}
	return table.Records().WriteTable(w)
}
