package codec_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func init() {
	addSamples(3, "int16", []int{9, 11, 3},
		`conditional {"header_bits":16,"codecs":[{"name":"numcodecs.shuffle","configuration":{"elementsize":2}},"zstd","crc32c"]}`,
		n5Spec("[2,1,0]", ""), n5Spec("[2,1,0]", `,"gzip"`))
}

func n5Spec(order, rest string) string {
	return fmt.Sprintf(`n5_default {"codecs":[{"name":"transpose","configuration":{"order":%s}},{"name":"bytes","configuration":{"endian":"big"}}%s]}`, order, rest)
}

func TestConditionalFollowsItsMask(t *testing.T) {
	b := describe(3, `conditional {"codecs":["gzip","base64"]}`, "uint8", 3).bind(t)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write([]byte("abc")); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	for _, chunk := range []string{"\x00abc", "\x01" + zipped.String(), "\x02YWJj"} {
		if got, err := b.decode([]byte(chunk)); err != nil || string(got) != "abc" {
			t.Errorf("%q: %q, %v", chunk, got, err)
		}
	}
	for _, chunk := range []string{"", "\x04abc", "\x01abc", "\x00abcd"} {
		if got, err := b.decode([]byte(chunk)); err == nil {
			t.Errorf("%q gives %q", chunk, got)
		}
	}
}

func TestConditionalSkipsOnlyACompressorThatDoesNotHelp(t *testing.T) {
	b := describe(3, `conditional {"codecs":["zstd","crc32c"]}`, "uint8", 1000).bind(t)
	noise := make([]byte, 1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	if encoded := mustEncode(t, b, noise); encoded[0] != 2 || len(encoded) != 1005 {
		t.Errorf("noise has the mask %d and %d bytes", encoded[0], len(encoded))
	}
	if encoded := mustEncode(t, b, make([]byte, 1000)); encoded[0] != 3 {
		t.Errorf("zeros have the mask %d", encoded[0])
	}
}

func TestNestedCodecsAreChecked(t *testing.T) {
	for _, spec := range []string{
		`conditional {}`, `conditional {"codecs":["bytes"]}`, `conditional {"codecs":["vlen-utf8"]}`,
		`conditional {"codecs":["gzip"],"header_bits":4}`, `conditional {"codecs":["gzip"],"header_bits":0}`,
		n5Spec("[0,1]", ""), strings.Replace(n5Spec("[1,0]", ""), "big", "little", 1), n5Spec("[1,0]", `,"gzip","crc32c"`),
	} {
		if _, err := describe(3, spec, "int16", 2, 3).tryBind(nil); !errors.Is(err, codec.ErrUnsupported) {
			t.Errorf("%s: %v", spec, err)
		}
	}
}

func TestN5BlocksArePaddedOrCut(t *testing.T) {
	b, err := describe(3, n5Spec("[1,0]", ""), "uint8", 2, 2).tryBind(9)
	if err != nil {
		t.Fatal(err)
	}
	block := func(mode uint16, rows, columns uint32, elements ...byte) []byte {
		header := binary.BigEndian.AppendUint16(nil, mode)
		header = binary.BigEndian.AppendUint16(header, 2)
		header = binary.BigEndian.AppendUint32(header, rows)
		return append(binary.BigEndian.AppendUint32(header, columns), elements...)
	}
	for _, c := range []struct{ block, want []byte }{
		{block(0, 2, 2, 1, 2, 3, 4), []byte{1, 3, 2, 4}},
		{block(0, 2, 1, 1, 2), []byte{1, 9, 2, 9}},
		{block(0, 1, 3, 1, 2, 3), []byte{1, 2, 9, 9}},
		{block(0, 0, 2), []byte{9, 9, 9, 9}},
		{block(1, 2, 2, 1, 2, 3, 4), nil},
		{block(0, 2, 2, 1, 2, 3), nil},
		{block(0, 1<<31, 1<<31), nil},
	} {
		if got, err := b.decode(c.block); (err != nil) != (c.want == nil) || err == nil && !bytes.Equal(got, c.want) {
			t.Errorf("%v: %v, %v", c.block, got, err)
		}
	}
}

func TestTensorStoreSwapsN5Blocks(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	testenv.RunPython(t, "tensorstore", "testdata/n5_peer.py", "write", root)
	theirs, ours := make([]int32, 35), make([]int32, 35)
	for i := range theirs {
		theirs[i], ours[i] = int32(i), int32(-1000*i)
	}
	compressors := map[string]string{"raw": "", "gzip": `,"gzip"`, "zstd": `,"zstd"`, "blosc": `,"blosc"`}
	for name, compressor := range compressors {
		_, settings, _ := strings.Cut(n5Spec("[1,0]", compressor), " ")
		writeFile(t, []byte(`{"zarr_format":3,"node_type":"array","shape":[5,7],"data_type":"int32","fill_value":0,
			"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[2,3]}},
			"chunk_key_encoding":{"name":"v2","configuration":{"separator":"/"}},
			"codecs":[{"name":"n5_default","configuration":`+settings+`}]}`), root, name, "zarr.json")
		a, err := zarr.Open(t.Context(), store.Local(filepath.Join(root, name), store.NoSync()), "")
		if err != nil {
			t.Fatal(err)
		}
		got := make([]int32, 35)
		into, _ := nd.ViewOf(got, 5, 7)
		from, _ := nd.ViewOf(ours, 5, 7)
		if err := errors.Join(a.Read(t.Context(), nd.Select(), into), a.Write(t.Context(), nd.Select(), from)); err != nil || !slices.Equal(got, theirs) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
	lines := json.NewDecoder(bytes.NewReader(testenv.RunPython(t, "tensorstore", "testdata/n5_peer.py", "read", root)))
	for range compressors {
		var got []int32
		if err := lines.Decode(&got); err != nil || !slices.Equal(got, ours) {
			t.Errorf("TensorStore reads %v: %v", got, err)
		}
	}
}
