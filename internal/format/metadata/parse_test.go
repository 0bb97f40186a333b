package metadata

import (
	"errors"
	"math"
	"path"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
)

const sampleV3 = `{"zarr_format": 3, "node_type": "array", "shape": [4], "data_type": "int16", "fill_value": 7,
 "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2]}}, "chunk_key_encoding": {"name": "default"},
 "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}], "attributes": {"units": "°C"}}`

// parse reads a node that has one document.
func parse(key, text string) (*Node, error) {
	doc, err := DecodeDoc(key, []byte(text))
	if err != nil {
		return nil, err
	}
	dir, name := path.Split(key)
	return Parse(strings.TrimSuffix(dir, "/"), Docs{name: doc})
}

func encoded(n *Node) []byte { return must.Get(EncodeDoc(n.Name(), n.Docs[n.Name()])) }

func TestBadMetadataNamesItsField(t *testing.T) {
	for _, c := range []struct{ old, new, field string }{
		{`"shape": [4]`, `"shape": [-4]`, "shape"},
		{`"shape": [4]`, `"shape": [4.5]`, "shape"},
		{`"shape": [4]`, `"shape": [1e30]`, "shape"},
		{`"int16"`, `16`, "data_type"},
		{`"fill_value": 7`, `"fill_value": 70000`, "fill_value"},
		{`"fill_value": 7`, `"fill_value": "NaN"`, "fill_value"},
		{`[2]`, `[2, 2]`, "chunk_grid"},
		{`"zarr_format": 3`, `"zarr_format": 4`, "zarr_format"},
		{`"attributes"`, `"dimension_names": ["x", "y"], "attributes"`, "dimension_names"},
		{`}}`, `}`, ""},
	} {
		_, err := parse("a/zarr.json", strings.Replace(sampleV3, c.old, c.new, 1))
		if e, ok := errors.AsType[*errs.MetadataError](err); !ok || e.Key != "a/zarr.json" || e.Field != c.field {
			t.Errorf("%s: got %v, want an error in field %q", c.new, err, c.field)
		}
	}
}

func TestDocumentsReadAsEditorsSaveThem(t *testing.T) {
	var little, big []byte
	for _, unit := range utf16.Encode([]rune(sampleV3)) {
		little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
	}
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(sampleV3, "\n", "\r\n") + "\r\n",
		"UTF-16":       "\xff\xfe" + string(little),
		"UTF-16BE":     "\xfe\xff" + string(big),
	} {
		a, err := parse("zarr.json", text)
		if err != nil || a.Attrs["units"] != "°C" {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestADocumentThatIsNoTextIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		strings.Replace(sampleV3, "°", "\xb0", 1):            "line 3 has bytes that are not UTF-8",
		"\ufeff" + strings.Replace(sampleV3, "°", "\xb0", 1): "not UTF-8",
		"\xff\xfe\"\x00\x3d\xd8\"\x00":                       "broken UTF-16",
		"{\x00}\x00":                                         "without a byte order mark",
		"\xff\xfe\x00\x00{\x00\x00\x00}\x00\x00\x00":         "UTF-32",
	} {
		_, err := parse("zarr.json", text)
		must.Fail(t, err, nil, "zarr.json", cause)
	}
}

func TestSlipsOfEditingByHandAreNamed(t *testing.T) {
	for doc, want := range map[string]string{
		`{"a": 1,}`:          "comma",
		`{"a": [1, ]}`:       "comma",
		"// note\n{}":        "comments",
		`{"a": 1 /* one */}`: "comments",
		`{"a": }`:            "expected a value",
	} {
		_, err := parse(".zattrs", doc)
		must.Fail(t, err, nil, ".zattrs", "line 1", want)
	}
}

func TestAGridCannotClaimEndlessEdges(t *testing.T) {
	open := func(runs string) error {
		doc := strings.NewReplacer(`[4]`, `[1000000000000]`, `"regular"`, `"rectilinear"`,
			`"chunk_shape": [2]`, `"kind": "inline", "chunk_shapes": [`+runs+`]`).Replace(sampleV3)
		_, err := parse("zarr.json", doc)
		return err
	}
	must.Fail(t, open(`[2, [1, 1000000000000]]`), errs.ErrLimit, "chunk_grid")
	must.Do(open(`[[1, 1000000000000]]`))
}

func TestFillValuesOfOtherWriters(t *testing.T) {
	for fields, want := range map[string]any{
		`"data_type": "complexf32", "fill_value": {"re": 1.5, "im": -2}`: complex64(1.5 - 2i),
		`"data_type": "float16", "fill_value": -99999`:                   float32(math.Inf(-1)),
		`"data_type": "float64", "fill_value": 1e400`:                    math.Inf(1),
	} {
		if got := must.Get(parse(NodeV3, strings.TrimSuffix(sampleV3, "}")+", "+fields+"}")).Array.Fill.Value(); got != want {
			t.Errorf("%s: got %v", fields, got)
		}
	}
}

func TestCodecsAreSpelledAsEveryReaderKnowsThem(t *testing.T) {
	for _, c := range []struct {
		format int
		codecs []codec.Spec
		want   string
	}{
		{2, nil, `"compressor":{"id":"zstd","level":0}`},
		{3, nil, `{"configuration":{"checksum":true,"level":0},"name":"zstd"}`},
		{2, []codec.Spec{codec.Blosc("lz4", 5, "bitshuffle")}, `{"blocksize":0,"clevel":5,"cname":"lz4","id":"blosc","shuffle":2}`},
		{3, []codec.Spec{{Name: "blosc", Config: codec.Config{"shuffle": -1}}}, `"shuffle":"shuffle","typesize":4}`},
		{3, []codec.Spec{{Name: "zlib", Config: codec.Config{"level": "4"}}}, `{"configuration":{"level":4},"name":"numcodecs.zlib"}`},
	} {
		n := must.Get(Spec{Shape: []int{4}, DType: nd.Int32, Format: c.format, Codecs: c.codecs}.Node(""))
		text := strings.Join(strings.Fields(string(encoded(n))), "")
		if !strings.Contains(text, c.want) {
			t.Errorf("%s is not in %s", c.want, text)
		}
	}
}

func TestTheV2FillOfFixedBytesHasItsFullLength(t *testing.T) {
	for fill, want := range map[string]string{"": `"AAAA"`, "a": `"YQAA"`} {
		n := must.Get(Spec{Shape: []int{1}, DType: nd.FixedBytes(3), Format: 2, Fill: fill}.Node(""))
		if doc := string(encoded(n)); !strings.Contains(doc, `"fill_value": `+want) {
			t.Errorf("the fill is not %s in %s", want, doc)
		}
	}
}

func TestAnUnknownExtensionMakesAnArrayOpaque(t *testing.T) {
	for _, c := range []struct {
		old, new, field string
		unplaced        bool
	}{
		{`"int16"`, `"i8"`, "data_type", false},
		{`"default"`, `"hashed"`, "chunk_key_encoding", true},
		{`"regular"`, `"hexagonal"`, "chunk_grid", true},
		{`"attributes"`, `"storage_transformers": ["manifest"], "attributes"`, "storage_transformers", true},
		{`"attributes"`, `"offset": 3, "attributes"`, `"offset"`, true},
	} {
		n := must.Get(parse("a/zarr.json", strings.Replace(sampleV3, c.old, c.new, 1)))
		e, ok := errors.AsType[*errs.MetadataError](n.Array.Opaque)
		if !ok || e.Key != "a/zarr.json" || e.Field != c.field || !IsUnknown(e) || n.Array.Unplaced != c.unplaced {
			t.Errorf("%s: got %+v", c.new, n.Array)
		}
		_, err := n.Resized("a", []int{2})
		must.Fail(t, err, n.Array.Opaque)
	}
}

func TestShapesWithoutTheirBrackets(t *testing.T) {
	for name, text := range map[string]string{
		NodeV3:  strings.NewReplacer("[4]", "4", "[2]", "2").Replace(sampleV3),
		ArrayV2: `{"shape": 4, "chunks": 2, "dtype": "<i2"}`,
	} {
		standard := must.Get(Standardize("", must.Get(parse(name, text))))
		if spec := must.Get(parseStrictly("", standard.Docs)).Spec(); spec.Shape[0] != 4 || spec.Chunks[0] != 2 {
			t.Errorf("%s: got %+v", name, spec)
		}
	}
}

func TestNetCDFsFillOfTextIsNotInBase64(t *testing.T) {
	const marked = `, "_NCZARR_ARRAY": {}`
	for keys, want := range map[string]string{
		`"|S4", "fill_value": "none"` + marked:     "none",
		`"|S4", "fill_value": "YWIAAA=="` + marked: "ab",
		`">S1", "fill_value": "z"`:                 "z",
		`"|S4", "fill_value": "YWI="`:              "ab",
	} {
		n := must.Get(parse(ArrayV2, `{"shape": [1], "chunks": [1], "dtype": `+keys+"}"))
		if got := string(n.Array.Fill.Value().([]byte)); got != want {
			t.Errorf("%s: got %q", keys, got)
		}
	}
}
