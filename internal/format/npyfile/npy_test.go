package npyfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
)

const records = "{id:int32,at:{x:float32,y:uint16[2]}[2],ok:bool} [2] " +
	"[[1 [[0.5 [2 3]] [1.5 [4 5]]] true] [-6 [[2.5 [7 8]] [3.5 [9 256]]] false]]"

// samples are the files that NumPy wrote with testdata/cases.py.
var samples = map[string]string{
	"little":    "int16 [2 3] [0 1 2 3 4 5]",
	"big":       "float64 [2 3] [0 1 2 3 4 5]",
	"fortran":   "uint32 [2 3] [0 1 2 3 4 5]",
	"version2":  "uint8 [2 3] [0 1 2 3 4 5]",
	"scalar":    "complex64 [] [(1-2i)]",
	"empty":     "float16 [2 0 3] []",
	"bool":      "bool [2] [true false]",
	"datetime":  "datetime64[10ms] [2] [1 -5]",
	"timedelta": "timedelta64[D] [1] [3]",
	"bytes":     "S3 [2] [[97 98] [99]]",
	"text":      "U2 [2] [温度 é]",
	"void":      "V2 [1] [[1 2]]",
	"nested":    records,
	"aligned":   records,
	"latin1":    `{"é'\"\\\n":uint8,b:int16} [1] [[1 2]]`,
	"version3":  "{温:int64} [1] [[1]]",
}

func sample(name string) []byte { return must.Get(os.ReadFile(filepath.Join("testdata", name+".npy"))) }

func describe(v nd.View) string {
	flat, values := must.Get(must.Get(v.Clone()).Reshape(v.Len())), make([]any, v.Len())
	for i := range values {
		values[i] = must.Get(flat.At(i))
	}
	return fmt.Sprint(v.DType(), v.Shape(), values)
}

func packed(v nd.View) []byte { return must.Get(must.Get(v.Clone()).Bytes()) }

func written(t testing.TB, v nd.View) []byte {
	var out bytes.Buffer
	if err := npyfile.Write(&out, v); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func file(descr, shape string) []byte {
	return fileOf("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}")
}

func fileOf(header string) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x02\x00"), uint32(len(header))), header...)
}

func TestReadsNumPy(t *testing.T) {
	for name, want := range samples {
		data := sample(name)
		twice := bytes.NewBuffer(slices.Concat(data, data))
		for range 2 {
			if got := describe(must.Get(npyfile.Read(twice))); got != want {
				t.Errorf("%s:\n got %s\nwant %s", name, got, want)
			}
		}
		if _, err := npyfile.Read(twice); err != io.EOF { //nolint:errorlint // it must be EOF itself
			t.Errorf("%s: after the last array: %v", name, err)
		}
		for n := 1; n < len(data); n++ {
			if _, err := npyfile.Read(bytes.NewReader(data[:n])); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("%s cut to %d bytes: %v", name, n, err)
			}
		}
	}
}

func TestNumPyReads(t *testing.T) {
	dir := t.TempDir()
	for name := range samples {
		v := must.Get(npyfile.Read(bytes.NewReader(sample(name))))
		if err := os.WriteFile(filepath.Join(dir, name+".npy"), written(t, v), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	testenv.RunPython(t, "zarr", "testdata/cases.py", "check", dir)
}

func TestLayouts(t *testing.T) {
	type padded struct {
		A uint8
		B int64
	}
	data := make([]padded, 3*700*800)
	for i := range data {
		data[i] = padded{uint8(i), int64(i)}
	}
	whole := must.Get(nd.ViewOf(data, 3, 700, 800))
	numbers := must.Get(must.Get(whole.Field(whole.DType().Fields()[1].Name)).Clone())
	for i, v := range []nd.View{whole, must.Get(whole.Transpose(1, 0, 2)), numbers, must.Get(numbers.Transpose())} {
		out := written(t, v)
		for _, r := range []io.Reader{bytes.NewReader(out), bytes.NewBuffer(out)} {
			if got := must.Get(npyfile.Read(r)); !slices.Equal(got.Shape(), v.Shape()) || !bytes.Equal(packed(got), packed(v)) {
				t.Errorf("view %d came back changed through %T", i, r)
			}
		}
	}
}

func TestDecodesInPieces(t *testing.T) {
	const n = 200_000
	for descr, padding := range map[string]int{"'>u4'": 0, "[('', '|V3'), ('a', '>u4')]": 3} {
		data, want := file(descr, fmt.Sprintf("(%dL,)", n)), []byte{}
		for i := range uint32(n) {
			data = binary.BigEndian.AppendUint32(append(data, make([]byte, padding)...), i)
			want = binary.LittleEndian.AppendUint32(want, i)
		}
		if !bytes.Equal(packed(must.Get(npyfile.Read(bytes.NewReader(data)))), want) {
			t.Errorf("%s: wrong values", descr)
		}
	}
}

func TestLongHeader(t *testing.T) {
	dtype := must.Get(nd.Struct(nd.Field{Name: strings.Repeat("n", 70_000), Type: nd.Int8}))
	out := written(t, must.Get(nd.New(dtype, 1)))
	if out[6] != 2 || (len(out)-1)%64 != 0 || must.Get(npyfile.Read(bytes.NewReader(out))).DType() != dtype {
		t.Errorf("version %d, with the elements at %d", out[6], len(out)-1)
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct {
		data []byte
		want error
		text string
	}{
		{[]byte("PK\x03\x04 a zip file"), npyfile.ErrFormat, "does not begin"},
		{[]byte("\x93NUMPY\x04\x00\x00\x00"), npyfile.ErrFormat, "version 4.0"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), npyfile.ErrFormat, "over the limit"},
		{fileOf("{'descr': '<f4'}"), npyfile.ErrFormat, "not a dict of"},
		{fileOf(strings.Repeat("[", 10_000)), npyfile.ErrFormat, "too deeply"},
		{file("__import__('os')", "()"), npyfile.ErrFormat, "unexpected"},
		{file("'|O'", "(1,)"), nd.ErrType, "Python objects"},
		{file("[('a', '|O')]", "(1,)"), nd.ErrType, "Python objects"},
		{file("'<f16'", "(1,)"), nd.ErrType, "<f16"},
		{file("[('a', [('x', '>i2'), ('', '|V1')], (20000000,))]", "()"), nd.ErrType, "fields"},
		{file("'<f4'", "(-1,)"), npyfile.ErrFormat, "unexpected"},
		{file("'<f4'", "(2000000000, 2000000000, 2000000000)"), nd.ErrShape, "too large"},
		{file("'<f4'", "("+strings.Repeat("1,", 65)+")"), nd.ErrShape, "65 axes"},
		{file("'<f8'", "(1000, 1000, 250)"), io.ErrUnexpectedEOF, ""},
	} {
		for _, r := range []io.Reader{bytes.NewReader(test.data), bytes.NewBuffer(test.data)} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := npyfile.Read(r)
			runtime.ReadMemStats(&after)
			if !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.text) {
				t.Errorf("%.80q: got error %v, want %v with %q", test.data, err, test.want, test.text)
			}
			if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
				t.Errorf("%.80q allocated %d bytes", test.data, used)
			}
		}
	}
	for _, v := range []nd.View{{}, must.Get(nd.New(nd.String, 1)), must.Get(nd.New(must.Get(nd.ParseDType("bfloat16")), 1))} {
		var out bytes.Buffer
		if err := npyfile.Write(&out, v); !errors.Is(err, nd.ErrType) || out.Len() > 0 {
			t.Errorf("writing %v gave %d bytes and error %v", v, out.Len(), err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for name := range samples {
		f.Add(sample(name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := npyfile.Read(bytes.NewReader(data))
		var out bytes.Buffer
		if err != nil || errors.Is(npyfile.Write(&out, v), nd.ErrType) {
			return
		}
		again := must.Get(npyfile.Read(&out))
		if again.DType() != v.DType() || !slices.Equal(again.Shape(), v.Shape()) || !bytes.Equal(packed(again), packed(v)) {
			t.Errorf("%v came back as %v", v, again)
		}
	})
}
