package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr/cmd/gozarr/internal/chart"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store/location"
)

type plotFlags struct {
	stores storeFlags
	sel    nd.Selection
	output string
	size   [2]int
	scale  []float64
}

func newPlotCommand() *cobra.Command {
	f := &plotFlags{size: [2]int{1000, 640}}
	cmd := &cobra.Command{
		Use:   "plot LOCATION",
		Short: "Draw a 2-D slice or a 1-D series",
		Long: `Draw a 2-D slice or a 1-D series, in the terminal or as a PNG.

scale_factor, add_offset and missing values are applied, and the axes show the
dataset's coordinates. Where elements share a pixel, a slice shows their mean and
a series their least and greatest.`,
		Example: `  gozarr plot weather.zarr/t2m --select time=0 -o map.png
  gozarr plot weather.zarr/t2m --select lat=3,lon=5`,
		Args: needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.output != "" && !strings.EqualFold(filepath.Ext(f.output), ".png") {
				return usagef("the picture is a PNG, so its name must end in .png")
			}
			if f.output == "" && cmd.Flags().Changed("size") {
				return usagef("--size is that of a PNG: name one with -o")
			}
			return f.stores.read(cmd.Context(), args[0], func(at *location.Location) error { return f.run(cmd, at) })
		},
	}
	addSelect(cmd, &f.sel)
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write a PNG to `FILE`")
	addFlag(cmd, &f.size, "size", "WxH", "size of the PNG in pixels (default 1000x640)", parsePixels)
	addFlag(cmd, &f.scale, "range", "MIN,MAX", "ends of the scale of values (default the least and the greatest)", parseRange)
	f.stores.addReading(cmd)
	return cmd
}

func parsePixels(text string) (size [2]int, err error) {
	width, height, _ := strings.Cut(text, "x")
	for i, word := range []string{width, height} {
		size[i], err = strconv.Atoi(word)
		if err != nil || size[i] < 300 || size[i] > 4000 {
			return size, errors.New("give a width and a height from 300 to 4000, such as 1200x800")
		}
	}
	return size, nil
}

func parseRange(text string) ([]float64, error) {
	first, second, _ := strings.Cut(text, ",")
	lo, errLo := strconv.ParseFloat(strings.TrimSpace(first), 64)
	hi, errHi := strconv.ParseFloat(strings.TrimSpace(second), 64)
	if errLo != nil || errHi != nil || !(lo < hi) {
		return nil, errors.New("give two numbers, the lesser first, such as -5,30")
	}
	return []float64{lo, hi}, nil
}

func (f *plotFlags) run(cmd *cobra.Command, at *location.Location) error {
	a, err := openArray(cmd.Context(), at)
	if err != nil {
		return err
	}
	region, err := resolveSelection(a, f.sel)
	if err != nil {
		return err
	}
	columns, rows := terminalSize(cmd.OutOrStdout())
	columns, rows = min(cmp.Or(columns, 80), 160), min(cmp.Or(rows, 25)-1, 44)
	// These leave out the margins, so that each bin gets a pixel.
	across, down := max(16, columns-12), 2*max(4, rows-7)
	if f.output != "" {
		across, down = max(100, f.size[0]-240), max(100, f.size[1]-130)
	}
	bar := startProgress(cmd, "reading", inBytes)
	c, err := chart.Load(cmd.Context(), a, f.sel, across, down, bar.following(a.DType(), region.Shape()))
	if bar.stop(); errors.Is(err, chart.ErrRank) {
		return advise(err, "The array has shape %s. Choose a slice of it, as with --select %s",
			display.NamedShape(a.Shape(), a.Dims()), strings.Repeat("0,", max(0, len(a.Shape())-2))+":")
	}
	if err == nil && f.scale != nil {
		err = c.SetScale(f.scale[0], f.scale[1])
	}
	if err != nil {
		return err
	}
	if f.output == "" {
		return c.WriteText(cmd.OutOrStdout(), columns, rows, terminalColors(isTerminal(cmd.OutOrStdout())))
	}
	var picture bytes.Buffer
	if err := c.WritePNG(&picture, f.size[0], f.size[1]); err != nil {
		return fmt.Errorf("drawing %s: %w", f.output, err)
	}
	return os.WriteFile(f.output, picture.Bytes(), 0o666)
}

func terminalColors(onScreen bool) chart.Colors {
	switch depth := os.Getenv("COLORTERM"); {
	case !onScreen || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb":
		return chart.NoColor
	case depth == "truecolor" || depth == "24bit":
		return chart.TrueColor
	}
	return chart.Colors256
}
