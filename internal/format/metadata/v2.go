package metadata

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/numpy"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/nd"
)

// dimsKeyV2 is the attribute in which xarray keeps the names of the axes.
const dimsKeyV2 = "_ARRAY_DIMENSIONS"

var keysV2 = []string{"zarr_format", "shape", "chunks", "dtype", "compressor", "fill_value", "order", "filters", "dimension_separator"}

func parseArrayV2(doc, attrs Doc) (a *Array, err error) {
	a = &Array{Layout: Layout{Format: 2}}
	links, err := parseLinksV2(doc)
	if err != nil {
		return nil, err
	}
	var order numpy.ByteOrder
	a.DType, order, err = parseTypeV2(doc["dtype"], links)
	if err := a.tolerate("dtype", err, false); err != nil {
		return nil, err
	}
	settleShuffles(links, a.DType, attrs)
	if a.Shape, err = parseShape(doc["shape"], a.DType.Size()); err != nil {
		return nil, inField("shape", err)
	}
	chunks, err := parseChunks(doc["chunks"], a.Shape)
	if err != nil {
		return nil, inField("chunks", err)
	}
	a.Grid = grid.Regular(chunks)
	if fill, isPlain := plainTextFill(doc, attrs, a.DType); isPlain {
		a.Fill = fill
	} else if a.Fill, err = parseFill(doc["fill_value"], a.DType, order); err != nil {
		return nil, inField("fill_value", err)
	}
	// Python shows the fill 0 of an array of objects as 0 or "0", so as with a null, empty elements must be stored.
	if _, isNumber := doc["fill_value"].(json.Number); isNumber && a.DType.Size() == 0 {
		a.Fill = nd.Fill{}
	}
	a.Keys.Undeclared = doc["dimension_separator"] == nil
	if a.Keys.Separator, err = parseSeparator(doc["dimension_separator"], '.'); err != nil {
		return nil, inField("dimension_separator", err)
	}
	switch doc["order"] {
	case "C", nil:
	case "F":
		a.Codecs = append(a.Codecs, codec.Transpose())
	default:
		return nil, inField("order", fmt.Errorf(`%s is neither "C" nor "F"`, jsondoc.Brief(doc["order"])))
	}
	if a.DType.Size() > 0 {
		a.Codecs = append(a.Codecs, BytesSpec(order))
	}
	a.Codecs = append(a.Codecs, links...)
	return a, nil
}

// parseLinksV2 returns the filters and then the compressor.
func parseLinksV2(doc Doc) (links []codec.Spec, err error) {
	filters, ok := doc["filters"].([]any)
	if !ok && doc["filters"] != nil {
		return nil, inField("filters", fmt.Errorf("%s is not a list", jsondoc.Brief(doc["filters"])))
	}
	for i, item := range append(slices.Clip(filters), doc["compressor"]) {
		config, _ := item.(Doc)
		id, ok := config["id"].(string)
		switch field := "filters"; {
		case item == nil:
			continue
		case !ok || IsEngineCodec(id):
			if i == len(filters) {
				field = "compressor"
			}
			return nil, inField(field, fmt.Errorf("%s does not have the id of a v2 codec", jsondoc.Brief(item)))
		case registry.Lookup(numcodecsPrefix+id, 3).Formats == registry.SharesID:
			id = numcodecsPrefix + id // v3 has other codecs of these names
		}
		config = maps.Clone(config)
		delete(config, "id")
		links = append(links, codec.Spec{Name: id, Config: config})
	}
	return links, nil
}

// settleShuffles spells out the element sizes that v2 leaves implied, so that they keep their meaning in v3.
func settleShuffles(links []codec.Spec, t nd.DType, attrs Doc) {
	for _, link := range links {
		switch size := link.Config["elementsize"]; {
		case link.Name != "shuffle":
		case size == nil: // numcodecs' default
			link.Config["elementsize"] = json.Number("4")
		case meansWholeElements(size, attrs):
			link.Config["elementsize"] = json.Number(strconv.Itoa(t.Size()))
		}
	}
}

// meansWholeElements reports whether a shuffle's element size is the 0 of
// netCDF-C, which is known by its quotes or by its attribute. To numcodecs, 0 means no shuffle.
func meansWholeElements(size any, attrs Doc) bool {
	return size == "0" || size == json.Number("0") && attrs["_nczarr_array"] != nil
}

func parseTypeV2(value any, links []codec.Spec) (nd.DType, numpy.ByteOrder, error) {
	text, _ := value.(string)
	// A variable-length filter says what the chunks hold, whatever length the type states.
	if code := strings.TrimRight(strings.TrimLeft(text, "<>|="), "0123456789"); len(links) > 0 &&
		(code == "U" && links[0].Name == "vlen-utf8" || code == "S" && links[0].Name == "vlen-bytes") {
		text = "O"
	}
	if strings.Trim(text, "<>|=48") != "O" {
		t, err := numpy.Parse(value, false)
		if fields, _ := value.([]any); err != nil && (text != "" || len(fields) > 0) {
			return nd.DType{}, nil, unknownError{err}
		}
		return t.DType, t.Order, err
	}
	switch {
	case len(links) == 0:
		return nd.DType{}, nil, errors.New("an array of objects needs a filter, such as vlen-utf8, that says what they are")
	case links[0].Name == "vlen-bytes" || links[0].Name == "vlen-array":
		return nd.Bytes, nil, nil
	}
	return nd.String, nil, nil
}

// takeDimsV2 moves the names of the axes out of the attributes, if they are well formed.
// Without that attribute, it takes NCZarr's names.
func (n *Node) takeDimsV2() {
	if n.Array == nil {
		return
	}
	if n.Attrs[dimsKeyV2] == nil {
		n.Array.Dims = n.Docs.dimsOfRefs(len(n.Array.Shape))
		return
	}
	dims, err := parseDims(n.Attrs[dimsKeyV2], len(n.Array.Shape))
	n.Array.Dims = dims
	if err == nil {
		delete(n.Attrs, dimsKeyV2)
	}
}

func buildV2(a *Array, attrs Doc) (Docs, error) {
	docs := Docs{GroupV2: {"zarr_format": 2}}
	if a != nil {
		doc, err := buildArrayV2(a)
		if err != nil {
			return nil, err
		}
		// xarray needs the attribute even on a scalar.
		docs = (Docs{ArrayV2: doc})
		if a.Dims != nil || len(a.Shape) == 0 {
			attrs[dimsKeyV2] = a.Dims
		}
	}
	if len(attrs) > 0 {
		docs[AttrsV2] = attrs
	}
	return docs, nil
}

func buildArrayV2(a *Array) (doc Doc, err error) {
	if !a.Grid.IsRegular() {
		return nil, inField("chunks", errors.New("in Zarr v2, every grid is regular"))
	}
	if a.Keys.Prefixed {
		return nil, inField("dimension_separator", errors.New(`the keys of Zarr v2 have no prefix "c"`))
	}
	doc = Doc{
		"zarr_format": 2, "shape": a.Shape, "chunks": a.Grid.Largest(), "dtype": "|O",
		"dimension_separator": string(a.Keys.Separator),
	}
	order, err := describeCodecsV2(doc, a)
	if err != nil {
		return nil, inField("codecs", err)
	}
	if a.DType.Size() > 0 {
		doc["dtype"] = numpy.Describe(a.DType, order)
	}
	doc["fill_value"], err = describeFill(a.Fill, a.DType, 2, order)
	return doc, inField("fill_value", err)
}
