package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/cmd/gozarr/internal/printer"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

func newInfoCommand() *cobra.Command {
	var stores storeFlags
	var asJSON, noSize bool
	cmd := &cobra.Command{
		Use:   "info LOCATION",
		Short: "Describe an array, a dataset or an image",
		Long: `Describe an array, a dataset or an image.

An array has its shape, type, layout, codecs, attributes, stored size and chunks
present, and its pixel size if it is a level of an image or a series of a TIFF.
A group has its axes with their first and last labels, its coordinates and its
data variables. An OME-Zarr image has its axes, levels, channels and labels, a
plate its wells, and a well its fields. Of a remote group, only JSON counts the
stored size beyond the first 10000 objects.

What cannot be read is named beside the rest. The status is then 1 if the
metadata of a member is damaged.

In JSON, every node has "node_type", "zarr_format", "attributes" and "stored_bytes",
which is null without a listing. An array has "shape", "dtype", "dimension_names",
"chunks", "shards", "codecs", "fill_value" and "bytes", the size of its values. Its
"chunks_total" and "chunks_present" count shards if it has any. Where they apply, it
has the "chunk_edges" of a rectilinear grid, and "unreadable" with the reason.

A group has "consolidated", and the lists "members", "axes" (name, length, first,
last, units, calendar), "coordinates" and "variables" (name, dimension_names, shape,
dtype, packed, units, long_name) and "groups". Where they apply, it has the objects
"image", "plate", "well" and "unreadable_members", and an array has "pixel_size" and
"pixel_unit". A node of an Icechunk repository has "repository" (version, ref, snapshot).`,
		Example: "  gozarr info weather.zarr\n  gozarr info s3://bucket/weather.zarr/t2m --anonymous --json",
		Args:    needArgs("LOCATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return stores.read(cmd.Context(), args[0], withNode(cmd.Context(), func(at *location.Location, node zarr.Node) error {
				r := &infoReport{asJSON: asJSON}
				version, inRepository := at.Version()
				if inRepository {
					r.line("Repository", "Icechunk version %d, at %s, snapshot %s", version.Format, version.Ref, version.Snapshot)
				}
				if err := r.describe(cmd.Context(), node, !noSize); err != nil {
					return err
				}
				if inRepository {
					r.fields["repository"] = map[string]any{"version": version.Format, "ref": version.Ref, "snapshot": version.Snapshot}
				}
				if err := warnOfOmissions(cmd, node, false); err != nil {
					return err
				}
				for _, warning := range r.warnings {
					notef(cmd, "warning: %s", warning)
				}
				if err := r.print(cmd.OutOrStdout()); err != nil || r.damage == nil {
					return err
				}
				return fmt.Errorf("%s: %w", at, r.damage)
			}, allowOpaque))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&noSize, "no-size", false, "leave out the stored size, which takes a listing of every object")
	stores.addReading(cmd)
	return cmd
}

// infoReport describes a node both for people and for programs.
type infoReport struct {
	asJSON   bool
	text     strings.Builder
	fields   map[string]any
	warnings []string
	// faults says, by name, why members cannot be read. damage fails the command once the rest is printed.
	faults map[string]any
	damage error
	// summarised has the attributes that the text shows in other words.
	summarised []string
}

func (r *infoReport) print(w io.Writer) error {
	if r.asJSON {
		return printJSON(w, jsondoc.Strict(r.fields))
	}
	_, err := io.WriteString(w, r.text.String())
	return err
}

// unreadable notes why a member cannot be read.
func (r *infoReport) unreadable(name string, err error) {
	if r.faults == nil {
		r.faults = map[string]any{}
	}
	r.faults[name] = err.Error()
}

func (r *infoReport) line(label, format string, args ...any) {
	fmt.Fprintf(&r.text, "%-12s%s\n", label, display.Text(fmt.Sprintf(format, args...)))
}

func (r *infoReport) describe(ctx context.Context, node zarr.Node, withSize bool) error {
	var stored *storedSize
	if withSize {
		if found, err := measure(ctx, node, !r.asJSON); err == nil {
			stored = &found
		} else if !errors.Is(err, zarr.ErrCannotList) {
			r.damage = advise(err, "The stored size needs a listing; --no-size leaves it out.")
		}
	}
	switch node := node.(type) {
	case *zarr.Array:
		r.describeArray(ctx, node, stored)
	case *zarr.Group:
		if err := r.describeGroup(ctx, node, stored); err != nil {
			return err
		}
	}
	if r.fields["stored_bytes"] = nil; stored != nil {
		r.fields["stored_bytes"] = stored.Bytes
	} else if r.damage == nil && withSize {
		r.line("Stored", "unknown, since this store has no listing")
	}
	if r.faults != nil {
		var rows [][]string
		for _, name := range slices.Sorted(maps.Keys(r.faults)) {
			rows = append(rows, []string{fmt.Sprintf("%s: %s", name, r.faults[name])})
		}
		r.table("Unreadable", rows)
		r.fields["unreadable_members"] = r.faults
	}
	attrs, label := node.Attrs(), "Attributes"
	for _, key := range slices.Sorted(maps.Keys(attrs)) {
		if slices.Contains(r.summarised, key) {
			continue
		}
		r.line(label, "%s: %s", key, display.Brief(display.Attribute(attrs[key]), 200))
		label = ""
	}
	return nil
}

func (r *infoReport) describeArray(ctx context.Context, a *zarr.Array, stored *storedSize) {
	spec, noun := a.Spec(), "chunks"
	r.fields = nodeFields(zarr.Member{Format: a.Format(), Attrs: spec.Attrs, Array: &spec})
	r.line("Node", "array, Zarr format %d", a.Format())
	r.line("Shape", "%s", display.NamedShape(spec.Shape, spec.Dims))
	r.describePixels(ctx, handleOf(a))
	r.line("Type", "%s", typeName(spec.DType))
	if spec.DType.Kind() != nd.KindInvalid {
		r.line("Fill", "%s", display.Fill(spec.DType, a.Fill()))
	}
	if handleOf(a).Array.Unplaced {
		maps.Copy(r.fields, map[string]any{"chunks": nil, "shards": nil, "unreadable": a.Check().Error()})
		r.line("Unreadable", "%v", a.Check())
		return
	}
	if spec.Edges != nil {
		r.line("Chunks", "rectilinear %s", display.Brief(fmt.Sprint(spec.Edges), 200))
	} else {
		r.fields["chunks"], r.fields["shards"] = a.ChunkShape(), a.ShardShape()
		r.line("Chunks", "%s", display.Shape(a.ChunkShape()))
	}
	if shards := a.ShardShape(); shards != nil {
		noun = "shards"
		r.line("Shards", "%s", display.Shape(shards))
	}
	r.line("Codecs", "%s", printer.Codecs(spec.Codecs))
	if err := a.Check(); err != nil {
		r.fields["unreadable"] = err.Error()
		r.line("Unreadable", "%v", err)
	}
	cells, ratio := int64(blocks.CellsOf(handleOf(a)).Len()), ""
	r.fields["chunks_total"], r.fields["chunks_present"], r.fields["bytes"] = cells, nil, nil
	if spec.DType.Size() > 0 { // otherwise the lengths of the elements vary
		size := big.NewInt(int64(spec.DType.Size()))
		for _, extent := range spec.Shape {
			size.Mul(size, big.NewInt(int64(extent)))
		}
		bytes, _ := size.Float64()
		r.fields["bytes"] = json.Number(size.String())
		r.line("Values", "%s", display.Size(bytes))
		if stored != nil && stored.Chunks > 0 && stored.Chunks == cells {
			ratio = fmt.Sprintf(", ratio %.2f", bytes/float64(stored.Bytes))
		}
	}
	if stored != nil {
		r.fields["chunks_present"] = stored.Chunks
		r.line("Stored", "%s%s", display.Size(stored.Bytes), ratio)
		r.line("Present", "%d of %v %s", stored.Chunks, cells, noun)
	}
}

// nodeFields is what the JSON of info and tree both say of a node.
func nodeFields(m zarr.Member) map[string]any {
	fields := map[string]any{"node_type": "group", "zarr_format": m.Format, "attributes": orEmpty(m.Attrs)}
	spec := m.Array
	if spec == nil {
		return fields
	}
	codecs := []any{}
	for _, c := range spec.Codecs {
		codecs = append(codecs, map[string]any{"name": c.Name, "configuration": orEmpty(c.Config)})
	}
	maps.Copy(fields, map[string]any{
		"node_type": "array", "shape": append([]int{}, spec.Shape...), "dtype": typeName(spec.DType), "dimension_names": spec.Dims,
		"chunks": spec.Chunks, "shards": spec.Shards, "codecs": codecs, "fill_value": nil,
	})
	if spec.Edges != nil {
		fields["chunk_edges"] = spec.Edges
	}
	if fill, _ := spec.Fill.(nd.Fill); !fill.IsNull() {
		fields["fill_value"], _ = jsondoc.Parse(display.FormatterOf(spec.DType, display.InJSON)(nil, fill.Bits()))
	}
	return fields
}

func orEmpty[M zarr.Attrs | codec.Config](m M) map[string]any {
	if m == nil {
		return map[string]any{}
	}
	return m
}

// storedSize is what a listing of a node finds.
type storedSize struct {
	// Bytes counts every object, metadata included.
	Bytes int64
	// Chunks counts an array's chunks, or its shards if it has any.
	Chunks int64
	// IsPartial is true if the listing was cut short.
	IsPartial bool
}

// maxQuickListing is how many objects a few requests list.
const maxQuickListing = 10000

// measure lists a node. The error wraps [zarr.ErrCannotList] if its store has no listing.
// If it is to be quick, it lists only the first objects of a remote group.
func measure(ctx context.Context, node zarr.Node, quick bool) (s storedSize, err error) {
	a, ok := node.(*zarr.Array)
	if !ok {
		isBounded, count := quick && store.TraitsOf(node.Store()).Remote, 0
		for entry, err := range objects.List(ctx, node.Store(), node.Path(), true) {
			if err != nil {
				return s, err
			}
			if isBounded && count == maxQuickListing {
				s.IsPartial = true
				break
			}
			count++
			s.Bytes += entry.Size
		}
		return s, nil
	}
	inventory, err := blocks.TakeInventory(ctx, handleOf(a), 0)
	if err != nil {
		return s, err
	}
	s.Chunks = int64(len(inventory.Cells))
	for _, size := range inventory.Sizes {
		s.Bytes += size
	}
	for _, other := range inventory.Others {
		s.Bytes += other.Size
	}
	return s, nil
}

// allowOpaque opens an array that uses an unknown extension, for the commands that need no values of it.
func allowOpaque(o *handle.Options) { o.AllowOpaque = true }

// typeName names an element type, which for such an array may not be known.
func typeName(t nd.DType) string {
	if t.Kind() == nd.KindInvalid {
		return "unknown"
	}
	return t.String()
}
