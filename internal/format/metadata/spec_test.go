package metadata

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
)

// pythonCase is the arguments of zarr.create_array, and the documents that zarr-python stored for them.
type pythonCase struct {
	Spec        Spec
	Type, Codec string
	Documents   map[string]string
}

func pythonCases() (cases []pythonCase) {
	for line := range bytes.Lines(must.Get(os.ReadFile("testdata/zarr-python.jsonl"))) {
		var c pythonCase
		must.Do(json.Unmarshal(line, &c))
		c.Spec.DType = must.Get(nd.ParseDType(c.Type))
		c.Spec.Codecs = map[string][]codec.Spec{"none": {}, "gzip": {codec.Gzip(3)}, "blosc": {codec.Blosc("lz4", 5, "shuffle")}}[c.Codec]
		cases = append(cases, c)
	}
	return cases
}

// reparse returns the node that a reader finds once n is stored.
func reparse(n *Node) *Node {
	docs := Docs{}
	for name, doc := range n.Docs {
		docs[name] = must.Get(DecodeDoc(name, must.Get(EncodeDoc(name, doc))))
	}
	return must.Get(Parse("", docs))
}

func wantSameArray(t *testing.T, got, want *Node) {
	t.Helper()
	byValue := cmp.Options{cmpopts.EquateComparable(nd.DType{}, nd.Fill{}), cmpopts.EquateEmpty()}
	if diff := cmp.Diff(want.Spec(), got.Spec(), byValue); diff != "" {
		t.Errorf("%s\n%s", encoded(want), diff)
	}
}

func TestASpecDescribesWhatZarrPythonStoresForIt(t *testing.T) {
	for _, c := range pythonCases() {
		docs := Docs{}
		for name, text := range c.Documents {
			docs[name] = must.Get(DecodeDoc(name, []byte(text)))
		}
		theirs := must.Get(Parse("", docs))
		ours := reparse(must.Get(c.Spec.Node("")))
		wantSameArray(t, ours, theirs)
		wantSameArray(t, reparse(must.Get(theirs.Spec().Node(""))), theirs)
		for _, field := range []string{"shape", "chunks", "dtype", "data_type", "chunk_grid", "fill_value", "dimension_names"} {
			got := must.Get(jsondoc.Format(ours.Docs[ours.Name()][field], ""))
			want := must.Get(jsondoc.Format(docs[ours.Name()][field], ""))
			if !bytes.Equal(got, want) {
				t.Errorf("%s is %s, and zarr-python stores %s", field, got, want)
			}
		}
	}
}

func TestEveryBitOfAFillSurvivesTheDocuments(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"int8", "int64", "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "S3", "V5", "M8[ms]", "{a:int16,b:float32}"} {
		dtype := must.Get(nd.ParseDType(name))
		for range 200 {
			bits := make([]byte, dtype.Size())
			for i := range bits {
				// The extremes make NaNs with payloads, infinities and negative zeros.
				bits[i] = []byte{0, 0x7f, 0x80, 0xff, byte(r.Uint32())}[r.IntN(5)]
			}
			fill := must.Get(nd.FillFromBits(dtype, bits))
			n := must.Get(Spec{Format: 3, Shape: []int{1}, DType: dtype, Fill: fill}.Node(""))
			if got := reparse(n).Array.Fill; got != fill {
				t.Fatalf("%v: the fill %x became %x in %s", dtype, bits, got.Bits(), encoded(n))
			}
		}
	}
}

// FuzzParse holds that whatever parses keeps its shape and type when it is described and built again.
func FuzzParse(f *testing.F) {
	for _, c := range pythonCases() {
		f.Add(c.Spec.Format == 2, c.Documents[ArrayV2]+c.Documents[NodeV3])
	}
	f.Fuzz(func(t *testing.T, v2 bool, text string) {
		n, err := parse(map[bool]string{true: ArrayV2, false: NodeV3}[v2], text)
		if err != nil || n.Array == nil {
			return
		}
		rebuilt, err := n.Spec().Node("")
		if err != nil {
			return
		}
		if a := reparse(rebuilt).Array; a.DType != n.Array.DType || !slices.Equal(a.Shape, n.Array.Shape) {
			t.Fatalf("%v %v became %v %v", n.Array.Shape, n.Array.DType, a.Shape, a.DType)
		}
	})
}
