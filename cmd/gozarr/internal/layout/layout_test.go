package layout

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/display"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestExtents(t *testing.T) {
	const refused = ""
	for text, want := range map[string]string{
		"4,5": "[4 5]", " (4, -1) ": "[4 20]", "x=-1": "[1 20]", "x = 3, t=7": "[7 3]",
		"4": refused, "0,4": refused, "-2,4": refused, "4,x=5": refused, "z=1": refused, "x=1,x=2": refused, "4x5": refused, "4,,5": refused,
	} {
		e, err := ParseExtents(text)
		var extents []int
		if err == nil {
			extents, err = e.Resolve([]string{"t", "x"}, []int{10, 20}, []int{1, 2})
		}
		if (err != nil) != (want == refused) || err == nil && fmt.Sprint(extents) != want {
			t.Errorf("%q: got %v, %v", text, extents, err)
		}
	}
}

func TestEachCompressorWritesBothFormats(t *testing.T) {
	for _, text := range append(Compressors(), "zstd:-5", "zstd:22", "gzip:0", "blosc:9:zstd:bitshuffle") {
		for format := 2; format <= 3; format++ {
			codecs, err := ParseCompressor(text)
			if err != nil {
				t.Fatal(err)
			}
			a, err := zarr.Create(t.Context(), store.Memory(), "", zarr.Spec{Shape: []int{2}, DType: nd.Int16, Codecs: codecs, Format: format})
			if err == nil {
				err = zarr.Write(t.Context(), a, nd.Select(), []int16{1, 2})
			}
			if err != nil {
				t.Errorf("%s in v%d: %v", text, format, err)
			}
		}
	}
	for _, text := range []string{"", "rar", "none:1", "gzip:10", "zstd:1:2", "blosc:fast"} {
		if _, err := ParseCompressor(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestFills(t *testing.T) {
	const refused = ""
	for _, c := range [][3]string{
		{"uint64", "18446744073709551615", "ffffffffffffffff"}, {"int8", "-1", "ff"}, {"bool", "true", "01"},
		{"float32", "nan", "0000c07f"}, {"float32", "-0", "00000080"}, {"float16", "0x7e01", "017e"},
		{"complex64", "1-2j", "0000803f000000c0"}, {"M8[s]", "NaT", "0000000000000080"}, {"S3", "0", "300000"},
		{"{a:int8,b:uint8}", `{"b":2,"a":1}`, "0102"},
		{"uint8", "-1", refused}, {"int8", "1.5", refused}, {"int8", "nan", refused}, {"float32", "", refused}, {"U1", "ab", refused},
		{"int64", "-9223372036854775809", refused}, {"int64", "9007199254740993.0", "0100000000002000"},
		{"float32", `"-Infinity"`, "000080ff"}, {"float16", `"0x7e01"`, "017e"}, {"complex64", `["NaN",-0.0]`, "0000c07f00000080"},
		{"{x:float32,n:int8}", `{"x":"NaN","n":7}`, "0000c07f07"}, {"{x:float32,n:int8}", `[NaN,7]`, "0000c07f07"},
		{"{x:float32,n:int8}", `"AADAfwc="`, "0000c07f07"}, {"{x:float32,n:int8}", `AADAfwc=`, "0000c07f07"},
		{"{z:complex64,in:{t:m8[s]}}", `{"z":[1,"0x7fc00001"],"in":{"t":"NaT"}}`, "0000803f0100c07f0000000000000080"},
		{"{u:U3}", `{"u":"NaN"}`, "4e000000610000004e000000"}, {"{s:S4}", `{"s":"ab"}`, "61620000"}, {"{s:S4}", `{"s":"YWI="}`, "61620000"},
		{"{s:S3}", `{"s":"YWJj"}`, "616263"}, {"{s:S4}", `{"s":"YWJj"}`, refused}, {"{s:S4}", `{"s":[97,98,99]}`, "61626300"},
		{"V2", "[1,255]", "01ff"}, {"V2", "Af8=", "01ff"}, {"V2", "[1,256]", refused},
		{"M8[D]", "2021-03-04", "0249000000000000"}, {"M8[ms]", `"1969-12-31T23:59:59.999"`, "ffffffffffffffff"},
		{"M8[Y]", `"1971"`, "0100000000000000"}, {"M8[Y]", "1971", "b307000000000000"}, {"M8[3M]", "1970-07", "0200000000000000"},
		{"M8[D]", "2021-02-29", refused}, {"M8[D]", "2021-03-04T12", refused}, {"M8[M]", "2021-03-04", refused}, {"M8[ns]", "2300-01-01", refused},
		{"{x:float32}", `{"y":1}`, refused}, {"{x:float32}", `{"x":1e99}`, refused}, {"{n:int8}", `{"n":"NaN"}`, refused},
	} {
		dtype, err := ParseDType(c[0])
		if err != nil {
			t.Fatal(err)
		}
		fill, err := ParseFill(dtype, c[1])
		if (err != nil) != (c[2] == refused) || err == nil && fmt.Sprintf("%x", fill.Bits()) != c[2] {
			t.Errorf("%s %q: got %x, %v", c[0], c[1], fill.Bits(), err)
		}
	}
}

// FuzzFill also holds that what cat prints of a fill value reads back as itself.
func FuzzFill(f *testing.F) {
	f.Add("{x:float32,t:M8[h],z:complex128}", `{"x":"Infinity","t":"2021-03-04T05","z":[1,2]}`)
	f.Add("{m:int8[2,2],r:V3}", `{"m":[[1,2],[3,4]],"r":"AQID"}`)
	f.Add("M8[W]", "-102000")
	f.Fuzz(func(t *testing.T, name, text string) {
		dtype, err := ParseDType(name)
		if err != nil || dtype.Size() > 1000 || !utf8.ValidString(name) {
			return
		}
		fill, err := ParseFill(dtype, text)
		if err != nil || fill.IsNull() || strings.ContainsAny(name, "SU") || dtype.Size() == 0 {
			return
		}
		format := display.FormatterOf(dtype, display.InJSON)
		printed := string(format(nil, fill.Bits()))
		again, err := ParseFill(dtype, printed)
		if err != nil || string(format(nil, again.Bits())) != printed {
			t.Errorf("%v: %s reads back as %v, %v", dtype, printed, again, err)
		}
	})
}
