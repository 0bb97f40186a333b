package metadata

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/nd"
)

const consolidatedKeyV3 = "consolidated_metadata"

var keysV3 = []string{
	"zarr_format", "node_type", "attributes", consolidatedKeyV3, "shape", "data_type", "chunk_grid",
	"chunk_key_encoding", "fill_value", "codecs", "storage_transformers", "dimension_names",
}

func (n *Node) parseV3(doc Doc) (err error) {
	if err := checkFormat(doc, 3); err != nil {
		return err
	}
	var ok bool
	n.Attrs, ok = doc["attributes"].(Doc)
	if !ok && !isNoAttrs(doc["attributes"]) {
		return inField("attributes", errors.New("it is not an object"))
	}
	switch doc["node_type"] {
	case "group":
	case "array":
		n.Array, err = parseArrayV3(doc)
	default:
		err = inField("node_type", fmt.Errorf(`%s is neither "array" nor "group"`, jsondoc.Brief(doc["node_type"])))
	}
	key, found := jsondoc.UnknownKey(doc, keysV3...)
	if !found {
		return err
	}
	unknown := unknownError{errors.New("this key is unknown, and must_understand is not false")}
	if err != nil || n.Array == nil {
		return inField(jsondoc.Brief(key), unknown)
	}
	return n.Array.tolerate(jsondoc.Brief(key), unknown, true)
}

func parseArrayV3(doc Doc) (a *Array, err error) {
	a = &Array{Layout: Layout{Format: 3}}
	if err := a.tolerate("storage_transformers", checkTransformers(doc["storage_transformers"]), true); err != nil {
		return nil, err
	}
	typeName, _, _ := jsondoc.ParseNamed(doc["data_type"])
	a.DType, err = parseTypeV3(doc["data_type"], 0)
	if err != nil && typeName != "" {
		a.DType = nd.DType{}
		err = unknownError{err}
	}
	if err := a.tolerate("data_type", err, false); err != nil {
		return nil, err
	}
	a.AssumeLittle = typeName == "structured"
	if a.Shape, err = parseShape(doc["shape"], a.DType.Size()); err != nil {
		return nil, inField("shape", err)
	}
	a.Grid, err = parseGrid(doc["chunk_grid"], a.Shape)
	if IsUnknown(err) {
		a.Grid = oneChunk(a.Shape)
	}
	if err := a.tolerate("chunk_grid", err, true); err != nil {
		return nil, err
	}
	a.Keys, err = parseKeys(doc["chunk_key_encoding"])
	if IsUnknown(err) {
		a.Keys = grid.Keys{Prefixed: true, Separator: '/'}
	}
	if err := a.tolerate("chunk_key_encoding", err, true); err != nil {
		return nil, err
	}
	if a.Codecs, err = ParseSpecs(doc["codecs"]); err != nil {
		return nil, inField("codecs", err)
	}
	if a.Fill, err = parseFill(doc["fill_value"], a.DType, a.byteOrder()); err != nil {
		return nil, inField("fill_value", err)
	}
	if doc["dimension_names"] != nil {
		a.Dims, err = parseDims(doc["dimension_names"], len(a.Shape))
		return a, inField("dimension_names", err)
	}
	// zarr-python's migration from v2 leaves the names in xarray's attribute.
	attrs, _ := doc["attributes"].(Doc)
	a.Dims, _ = parseDims(attrs[dimsKeyV2], len(a.Shape))
	return a, nil
}

// oneChunk stands in for a grid that is not known.
func oneChunk(shape []int) grid.Grid {
	chunks := make([]int, len(shape))
	for axis, extent := range shape {
		chunks[axis] = max(extent, 1)
	}
	return grid.Regular(chunks)
}

// checkTransformers refuses every storage transformer that is not optional.
func checkTransformers(value any) error {
	list, ok := value.([]any)
	if !ok && value != nil {
		return fmt.Errorf("%s is not a list", jsondoc.Brief(value))
	}
	for _, item := range list {
		name, _, err := jsondoc.ParseNamed(item)
		if err != nil {
			return err
		}
		if !jsondoc.IsOptional(item) {
			return unknownError{fmt.Errorf("%.80q is not supported", name)}
		}
	}
	return nil
}

// byteOrder returns that of the innermost bytes codec, which a struct's base64 fill follows.
func (a *Array) byteOrder() numpy.ByteOrder {
	for specs := a.Codecs; len(specs) > 0; {
		switch spec := specs[0]; spec.Name {
		case BytesName:
			order, _ := ParseEndian(spec.Config)
			return order
		case ShardingName:
			sharding, _ := ParseSharding(spec.Config)
			specs = sharding.Codecs
		default:
			specs = specs[1:]
		}
	}
	return nil
}

func parseKeys(value any) (keys grid.Keys, err error) {
	if value == nil {
		value = "default"
	}
	name, config, err := jsondoc.ParseNamed(value)
	switch {
	case err != nil:
	case name == "default":
		keys.Prefixed = true
		keys.Separator, err = parseSeparator(config["separator"], '/')
	case name == "v2":
		keys.Separator, err = parseSeparator(config["separator"], '.')
	default:
		err = unknownError{fmt.Errorf("unknown encoding %q", name)}
	}
	return keys, cmp.Or(err, CheckSettings(config, "separator"))
}

// maxEdges bounds the chunks along all uneven axes together, which Grid.Edges lists one by one.
const maxEdges = 1 << 24

func parseGrid(value any, shape []int) (grid.Grid, error) {
	name, config, err := jsondoc.ParseNamed(value)
	switch {
	case err != nil:
		return nil, err
	case name == "regular":
		chunks, err := parseChunks(config["chunk_shape"], shape)
		return grid.Regular(chunks), cmp.Or(err, CheckSettings(config, "chunk_shape"))
	case name != "rectilinear":
		return nil, unknownError{fmt.Errorf("unknown grid %q", name)}
	case config["kind"] != "inline":
		return nil, unknownError{fmt.Errorf("unknown kind %s of rectilinear grid", jsondoc.Brief(config["kind"]))}
	}
	if err := CheckSettings(config, "kind", "chunk_shapes"); err != nil {
		return nil, err
	}
	axes, ok := config["chunk_shapes"].([]any)
	if !ok || len(axes) != len(shape) {
		return nil, fmt.Errorf("chunk_shapes does not have an entry for each of %d axes", len(shape))
	}
	g, edges := make(grid.Grid, len(shape)), 0
	for i, axis := range axes {
		if g[i], err = parseGridAxis(axis, shape[i]); err != nil {
			return nil, fmt.Errorf("axis %d: %w", i, err)
		}
		if len(g[i].Runs()) > 1 {
			edges += min(g[i : i+1].Counts(shape[i:])[0], maxEdges+1)
		}
	}
	if edges > maxEdges {
		return nil, fmt.Errorf("the number of listed chunk lengths is %w of %d", errs.ErrLimit, maxEdges)
	}
	return g, nil
}

func parseGridAxis(value any, extent int) (grid.Axis, error) {
	list, ok := value.([]any)
	if !ok {
		chunks, err := parseChunks([]any{value}, []int{extent})
		if err != nil {
			return grid.Axis{}, err
		}
		return grid.Regular(chunks)[0], nil
	}
	runs := make([]grid.Run, len(list))
	for i, item := range list {
		if _, ok := item.([]any); !ok {
			item = []any{item, 1}
		}
		pair, err := jsondoc.Ints(item)
		if err != nil || len(pair) != 2 {
			return grid.Axis{}, fmt.Errorf("%s is neither a length nor a length and a count", jsondoc.Brief(list[i]))
		}
		runs[i] = grid.Run{Size: pair[0], Count: pair[1]}
	}
	axis, err := grid.Listed(runs)
	if err == nil && axis.Reach() < extent {
		err = fmt.Errorf("the chunks cover %d of its %d elements", axis.Reach(), extent)
	}
	return axis, err
}

func named(name string, config Doc) Doc {
	if config == nil {
		return Doc{"name": name}
	}
	return Doc{"name": name, "configuration": config}
}

// describeGrid spells a grid, with one more chunk on each listed axis that falls short of
// shape. Shards must hold whole inner chunks, so they repeat the last length instead.
func describeGrid(g grid.Grid, shape []int, sharded bool) Doc {
	largest := g.Largest()
	if g.IsRegular() {
		return named("regular", Doc{"chunk_shape": largest})
	}
	axes := make([]any, len(g))
	for i, axis := range g {
		axes[i] = largest[i]
		if axis.Runs() == nil {
			continue
		}
		runs := axis.Runs()
		if shape != nil && axis.Reach() < shape[i] {
			if missing, last := shape[i]-axis.Reach(), len(runs)-1; sharded && last >= 0 {
				runs[last].Count += (missing-1)/runs[last].Size + 1
			} else {
				runs = append(runs, grid.Run{Size: missing, Count: 1})
			}
		}
		var list []any
		for _, run := range runs {
			if run.Count == 1 {
				list = append(list, run.Size)
			} else {
				list = append(list, []int{run.Size, run.Count})
			}
		}
		axes[i] = list
	}
	return named("rectilinear", Doc{"kind": "inline", "chunk_shapes": axes})
}

func buildV3(a *Array, attrs Doc) (_ Docs, err error) {
	doc := Doc{"zarr_format": 3, "node_type": "group", "attributes": attrs}
	if a == nil {
		return Docs{NodeV3: doc}, nil
	}
	doc["node_type"], doc["shape"], doc["chunk_grid"] = "array", a.Shape, describeGrid(a.Grid, nil, false)
	encoding := "v2"
	if a.Keys.Prefixed {
		encoding = "default"
	}
	doc["chunk_key_encoding"] = named(encoding, Doc{"separator": string(a.Keys.Separator)})
	if doc["data_type"], err = describeTypeV3(a.DType); err != nil {
		return nil, inField("data_type", err)
	}
	if doc["fill_value"], err = describeFill(a.Fill, a.DType, 3, nil); err != nil {
		return nil, inField("fill_value", err)
	}
	if doc["codecs"], err = describeCodecsV3(a.Codecs, a.input(3), 0); err != nil {
		return nil, inField("codecs", err)
	}
	if a.Dims != nil {
		doc["dimension_names"] = describeDims(a.Dims)
	}
	return Docs{NodeV3: doc}, nil
}

func describeDims(dims []string) []any {
	names := make([]any, len(dims))
	for i, name := range dims {
		if name != "" {
			names[i] = name
		}
	}
	return names
}
