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

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/chart"
	"github.com/gozarr/zarr/store/location"
)

type plotFlags struct {
	stores storeFlags
	pick   pickFlags
	output string
	size   [2]int
	scale  []float64
}

func newPlotCommand() *cobra.Command {
	f := &plotFlags{size: [2]int{1000, 640}}
	cmd := &cobra.Command{
		Use:   "plot LOCATION",
		Short: "Draw a map, a series or an image",
		Long: `Draw a 2-D slice or a 1-D series, in the terminal or as a PNG.

Of a dataset, name an array, or a group with one data variable or with --vars.
Packing, missing values and valid ranges are applied. The axes show coordinates,
with dates in their own calendar. Where elements share a pixel, a slice shows
their mean and a series their least and greatest. Missing and infinite values are
left blank, or grey in a PNG. A coordinate is shown only if it is text or runs one
way. Rows without one run downwards, as in an image.

Of an OME-Zarr image, the smallest level that fills the picture is read. --select
counts in the first level, and --where takes the axes' units and channel names.
Unless selected, z and t are the image's default or the middle ones. The active
channels are blended in their colours and windows, which --range replaces. Three
channels of bytes without colours are RGB. Of more than seven without colours, the
first is shown. A label image has a colour for each value, and no means. A level
or a TIFF's series is drawn in the same way.`,
		Example: `  gozarr plot weather.zarr/t2m --where time=2020-03-01T06:00:00,lon=-10..30 -o map.png
  gozarr plot weather.zarr --vars t2m --where lat=52.4,lon=13.1
  gozarr plot weather.zarr/t2m --select time=0
  gozarr plot cells.ome.zarr --select z=12,y=0:2000,x=0:2000 -o cells.png`,
		Args: needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.output != "" && !strings.EqualFold(filepath.Ext(f.output), ".png") {
				return usagef("the picture is a PNG, so its name must end in .png")
			}
			if f.output == "" && cmd.Flags().Changed("size") {
				return usagef("--size is that of a PNG: name one with -o")
			}
			if err := f.pick.check(); err != nil {
				return err
			}
			return f.stores.read(cmd.Context(), args[0], withNode(cmd.Context(), func(at *location.Location, node zarr.Node) error {
				return f.run(cmd, at, node)
			}))
		},
	}
	f.pick.add(cmd)
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write a PNG to `FILE`")
	addFlag(cmd, &f.size, "size", "WxH", "size of the PNG in pixels (default 1000x640)", parsePixels)
	addFlag(cmd, &f.scale, "range", "MIN,MAX", "ends of the scale of values (default the least and the greatest, or a channel's window)", parseRange)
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

func (f *plotFlags) run(cmd *cobra.Command, at *location.Location, node zarr.Node) error {
	subject, err := findSubject(cmd, at, handleOf(node), f.pick.request())
	if err != nil {
		return err
	}
	columns, rows := terminalSize(cmd.OutOrStdout())
	columns, rows = min(cmp.Or(columns, 80), 160), min(cmp.Or(rows, 25)-1, 44)
	// These leave out the margins, so that each bin gets a pixel.
	o := chart.Options{Columns: max(16, columns-12), Rows: 2 * max(4, rows-7)}
	if f.output != "" {
		o = chart.Options{Columns: max(100, f.size[0]-240), Rows: max(100, f.size[1]-130)}
	}
	bar := startProgress(cmd, "reading", inBytes)
	o.Progress = bar.following
	c, err := subject.load(cmd.Context(), o)
	bar.stop()
	if err != nil {
		return err
	}
	for _, warning := range c.Warnings {
		notef(cmd, "warning: %s", warning)
	}
	if f.scale != nil {
		if err := c.SetScale(f.scale[0], f.scale[1]); err != nil {
			return err
		}
	} else if greatest, isDim := c.Dim(); isDim {
		notef(cmd, "the values fill little of the image's own windows; --range 0,%.4g brightens them", greatest)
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
