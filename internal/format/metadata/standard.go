package metadata

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/nd"
)

// This file turns the spellings of other writers into those that zarr-python
// reads. The chunks of an array mean the same under both. What is standard
// already, unknown or malformed is left as it is, for the parser to judge.

// Standardize returns the node as a copy should store it: word for word, but
// with standard spellings in the place of those that only lenient readers take.
// A group has no such spellings and an opaque array may mean others, so they are returned themselves.
func Standardize(dir string, n *Node) (*Node, error) {
	if n.Array == nil || n.Array.Opaque != nil {
		return n, nil
	}
	a := n.Array
	docs := standardDocs(n.Docs)
	doc := docs[n.Name()]
	if fill, ok := standardFill(doc["fill_value"], a); ok {
		doc["fill_value"] = fill
	}
	if n.Format == 3 && doc["dimension_names"] == nil && a.Dims != nil {
		doc["dimension_names"] = describeDims(a.Dims)
	}
	filters, _ := doc["filters"].([]any)
	for _, item := range append(slices.Clip(filters), doc["compressor"]) {
		link, _ := item.(Doc)
		if n.Format == 2 && link["id"] == "shuffle" && meansWholeElements(link["elementsize"], n.Attrs) {
			link["elementsize"] = json.Number(strconv.Itoa(a.DType.Size()))
		}
	}
	return Parse(dir, docs)
}

// standardFill returns the fill of an array of numbers, if another type of JSON value is stored for it.
func standardFill(stored any, a *Array) (any, bool) {
	numbers := []nd.Kind{nd.KindBool, nd.KindInt, nd.KindUint, nd.KindFloat, nd.KindComplex}
	if !slices.Contains(numbers, a.DType.Kind()) {
		return nil, false
	}
	fill, err := describeFill(a.Fill, a.DType, a.Format, nil)
	if err == nil {
		fill, err = jsondoc.Normalize(fill)
	}
	return fill, err == nil && reflect.TypeOf(fill) != reflect.TypeOf(stored)
}

// standardDocs returns the documents of a node with an array's type and codecs
// in standard spelling. The array's document and its v2 codecs are copies.
func standardDocs(docs Docs) Docs {
	docs = maps.Clone(docs)
	switch {
	case docs[NodeV3]["node_type"] == "array":
		docs[NodeV3] = standardArrayV3(docs[NodeV3])
	case docs[ArrayV2] != nil:
		docs[ArrayV2] = standardArrayV2(docs[ArrayV2])
	}
	return docs
}

// juliaTypes are Zarr.jl's names, which count the bits of one part.
var juliaTypes = map[string]string{"complexf16": "complex_float16", "complexf32": "complex64", "complexf64": "complex128"}

func standardArrayV3(doc Doc) Doc {
	doc = maps.Clone(doc)
	if name, _ := doc["data_type"].(string); juliaTypes[name] != "" {
		doc["data_type"] = juliaTypes[name]
	}
	switch keys := doc["chunk_key_encoding"].(type) {
	case nil:
		doc["chunk_key_encoding"] = named("default", nil)
	case string:
		doc["chunk_key_encoding"] = named(keys, nil)
	}
	enlist(doc, "shape", "dimension_names")
	chunkGrid, _ := doc["chunk_grid"].(Doc)
	if config, _ := chunkGrid["configuration"].(Doc); isBare(config["chunk_shape"]) {
		chunkGrid = CloneDoc(chunkGrid)
		enlist(chunkGrid["configuration"].(Doc), "chunk_shape")
		doc["chunk_grid"] = chunkGrid
	}
	shape, _ := doc["shape"].([]any)
	standardChain(doc, "codecs", len(shape))
	return doc
}

// enlist puts back the brackets that R leaves off a list of one item.
func enlist(object Doc, keys ...string) {
	for _, key := range keys {
		if isBare(object[key]) {
			object[key] = []any{object[key]}
		}
	}
}

func isBare(value any) bool {
	switch value.(type) {
	case json.Number, string:
		return true
	}
	return false
}

// standardChain replaces the list of v3 codecs that an object has under key. Their input has the given rank.
func standardChain(object Doc, key string, rank int) {
	list, ok := object[key].([]any)
	if !ok {
		return
	}
	list = slices.Clone(list)
	if len(list) == 0 {
		list = append(list, named(BytesName, BytesSpec(nil).Config))
	}
	for i, item := range list {
		specs, err := ParseSpecs([]any{item})
		if err != nil || len(specs) == 0 {
			continue
		}
		spec := standardCodecV3(specs[0], rank)
		if spec.Name != TransposeName {
			rank = -1 // the codec may reshape the chunk
		}
		standard := named(spec.Name, spec.Config)
		if stored, _ := item.(Doc); stored["must_understand"] != nil {
			standard["must_understand"] = stored["must_understand"]
		}
		list[i] = standard
	}
	object[key] = list
}

// standardCodecV3 takes a negative rank for one that is not known.
func standardCodecV3(spec codec.Spec, rank int) codec.Spec {
	switch spec.Name {
	case TransposeName:
		if _, isLetter := spec.Config["order"].(string); !isLetter || rank < 0 {
			return spec
		}
		if order, err := ParseOrder(spec.Config, rank); err == nil {
			list, _ := jsondoc.Normalize(order) // integers cannot fail
			spec.Config = Doc{"order": list}
		}
	case ShardingName:
		spec.Config = maps.Clone(spec.Config)
		enlist(spec.Config, "chunk_shape")
		chunks, _ := spec.Config["chunk_shape"].([]any)
		standardChain(spec.Config, "codecs", len(chunks))
		standardChain(spec.Config, "index_codecs", len(chunks)+1)
	default:
		spec = standardSettings(spec, 3)
		spec.Name = registry.NameInV3(spec.Name)
	}
	return spec
}

func standardSettings(spec codec.Spec, format int) codec.Spec {
	entry := registry.Lookup(spec.Name, format)
	if entry.Normalize != nil && len(spec.Config) > 0 {
		spec.Config = maps.Clone(spec.Config)
		spec.Name = entry.Normalize(spec.Name, spec.Config, format)
	}
	id := strings.TrimPrefix(spec.Name, numcodecsPrefix)
	if id == "shuffle" && spec.Config["elementsize"] == "0" {
		return spec // the quotes tell who wrote it; see meansWholeElements
	}
	takesNumbers := entry.Formats == registry.PrefixedInV3 || entry.Kind == registry.Compressor
	if takesNumbers && spec.Config != nil {
		spec.Config = unquoteNumbers(spec.Config)
	}
	return spec
}

func standardArrayV2(doc Doc) Doc {
	doc = maps.Clone(doc)
	enlist(doc, "shape", "chunks")
	for _, key := range []string{"fill_value", "filters"} {
		if _, stated := doc[key]; !stated {
			doc[key] = nil
		}
	}
	doc["compressor"] = standardLinkV2(doc["compressor"])
	if doc["order"] == nil {
		doc["order"] = "C"
	}
	if filters, ok := doc["filters"].([]any); ok && len(filters) > 0 {
		var kept []any
		for _, item := range filters {
			if link := standardLinkV2(item); link != nil {
				kept = append(kept, link)
			}
		}
		doc["filters"] = nil
		if kept != nil {
			doc["filters"] = kept
		}
	}
	return doc
}

// n5Types are the ids of the compressors that N5 names by "type". Its lz4 is another format than numcodecs'.
var n5Types = map[string]string{"raw": "raw", "gzip": "gzip", "bzip2": "bz2", "xz": "lzma", "blosc": "blosc", "zstd": "zstd"}

// standardLinkV2 returns a v2 filter or compressor, or nil for one that stands for none.
func standardLinkV2(item any) any {
	link, _ := item.(Doc)
	config := maps.Clone(link)
	id, _ := link["id"].(string)
	delete(config, "id")
	if n5Type, _ := link["type"].(string); link["id"] == nil {
		id = n5Types[n5Type]
		delete(config, "type")
	}
	if id == "" {
		return item
	}
	// These come from n5-zarr and from JZarr.
	if _, hasSettings := jsondoc.UnknownKey(config, "type"); (id == "raw" || id == "null") && !hasSettings && !registry.Has(id) {
		return nil
	}
	spec := standardSettings(codec.Spec{Name: id, Config: config}, 2)
	standard := Doc{"id": spec.Name}
	maps.Copy(standard, spec.Config)
	return standard
}
