package cli

import (
	"bufio"
	"cmp"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/printer"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/variables"
	"github.com/gozarr/zarr/nd"
)

// arrayCat prints part of one array.
type arrayCat struct {
	*catFlags
	cmd     *cobra.Command
	node    *handle.Node
	region  nd.Region
	source  blocks.Source
	reading blocks.Options
	// labelled is nil unless the part was picked by label, and decoded unless its values are to be decoded.
	labelled *variables.Variable
	decoded  *printer.Decoded
}

func (f *catFlags) printArray(cmd *cobra.Command, a *zarr.Array) error {
	c := &arrayCat{catFlags: f, cmd: cmd, reading: streaming(a)}
	if err := c.open(a); err != nil {
		return err
	}
	switch c.format {
	case "table":
		return c.printTable()
	case "npy", "raw":
		return c.printBinary()
	}
	var p printer.Printer
	style := map[string]display.Style{"csv": display.InCSV, "json": display.InJSON}[c.format]
	t, feed := c.feed(style)
	if style == display.InCSV {
		p = printer.NewCSV(dataOut{cmd}, t, c.region.Shape(), isTerminal(cmd.OutOrStdout()))
	} else {
		p = printer.NewJSON(dataOut{cmd}, t, c.region.Shape())
	}
	if err := c.stream(func(block nd.View) error { return feed(p, block) }); err != nil {
		return err
	}
	return p.Close()
}

// open finds the part. It looks at the array's neighbours only for labels or to decode.
func (c *arrayCat) open(a *zarr.Array) (err error) {
	if c.node, err = handleOf(a).ShowingObjects(); err != nil {
		return err
	}
	byLabel := c.pick.where != nil || c.pick.vars != nil || c.pick.drop != nil
	flags := c.pick
	if !byLabel {
		// Positions alone may pick nothing, which a subset may not.
		flags = pickFlags{}
		if c.region, err = resolveSelection(a, c.pick.selection); err != nil {
			return err
		}
		if c.source, err = blocks.Select(c.node, c.pick.selection); err != nil || !c.decode {
			return err
		}
	}
	part, err := flags.open(c.cmd, a)
	if err != nil {
		return err
	}
	v := part.Variables[0]
	v.Node = c.node
	if byLabel {
		c.labelled, c.region, c.source = v, v.Region(), v.Stored()
	}
	if c.decode {
		c.decoded, err = printer.Decode(v, func(message string) { notef(c.cmd, "warning: %s", message) })
	}
	return err
}

// feed is [printer.Decoded.Feed], whether or not the values are decoded.
func (c *arrayCat) feed(style display.Style) (nd.DType, func(printer.Printer, nd.View) error) {
	if c.decoded == nil {
		return c.node.Array.DType, printer.PrintAll
	}
	return c.decoded.Feed(style)
}

// stream passes the stored values to use, in C order.
func (c *arrayCat) stream(use func(nd.View) error) error {
	t := c.node.Array.DType
	bar := c.startProgress(c.cmd, unitOf(t))
	defer bar.stop()
	c.reading.Progress = bar.following(t, c.region.Shape())
	return blocks.Stream(c.cmd.Context(), c.source, c.reading, use)
}

func (c *arrayCat) printBinary() error {
	// The header waits in the buffer, so that nothing is printed if the first block fails.
	out := bufio.NewWriterSize(dataOut{c.cmd}, 256<<10)
	t, write := c.node.Array.DType, func(block nd.View) error { return blocks.WriteCanonical(out, block) }
	if c.decoded != nil {
		t = c.decoded.BinaryType(c.format == "npy")
		write = func(block nd.View) error { return c.decoded.WriteBinary(out, t, block) }
	}
	if c.format == "npy" {
		if err := npyfile.WriteHeader(out, npyfile.Header{DType: t, Shape: c.region.Shape()}); err != nil {
			return advise(err, "Use --format json, csv or raw.")
		}
	}
	if err := c.stream(write); err != nil {
		return err
	}
	return out.Flush()
}

func (c *arrayCat) printTable() error {
	if c.strict {
		// What the table leaves out must be present too.
		if err := c.stream(func(nd.View) error { return nil }); err != nil {
			return err
		}
	}
	shape := c.region.Shape()
	shown, err := c.readShown(printer.Shown(shape))
	if err != nil {
		return err
	}
	width, _ := terminalSize(c.cmd.OutOrStdout())
	t, feed := c.feed(display.Rounded)
	p := printer.NewTable(c.cmd.OutOrStdout(), t, shape, cmp.Or(width, 80))
	if err := feed(p, shown); err != nil {
		return err
	}
	return p.Close()
}

func (c *arrayCat) readShown(picks [][]int) (nd.View, error) {
	if c.labelled != nil {
		return c.labelled.ReadSome(c.cmd.Context(), picks)
	}
	return blocks.Pick(c.cmd.Context(), c.node, c.region, picks)
}
