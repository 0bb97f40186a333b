package cf

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/zarr/nd"
)

func TestUnpackingEqualsTheGeneralPath(t *testing.T) {
	const count = 5000
	for _, c := range []struct {
		from, to nd.DType
		attrs    map[string]any
	}{
		{nd.Int16, nd.Float64, map[string]any{"scale_factor": 0.0013, "add_offset": 281.7, "_FillValue": -999}},
		{nd.Int8, nd.Float32, map[string]any{"_Unsigned": "true", "missing_value": []any{-1, 7}}},
		{nd.Int32, nd.Float64, map[string]any{"scale_factor": -0.1, "_FillValue": -999}},
		{nd.Float32, nd.Float32, map[string]any{"_FillValue": -999.0}},
		{nd.Float64, nd.Float64, map[string]any{"missing_value": -999.0}},
	} {
		from, _ := Of(c.from, nd.Fill{}, c.attrs)
		nan, _ := nd.NewFill(c.to, math.Float64frombits(0x7ff8<<48))
		to, _ := Of(c.to, nan, nil)
		converter, err := NewConverter(from, to)
		if err != nil || !converter.NeverRefuses() {
			t.Fatalf("%v has no shortcut: %v", c, err)
		}
		random := rand.New(rand.NewPCG(1, 2))
		in := from.missing[0].Bits()
		for len(in) < count*c.from.Size() {
			in = binary.LittleEndian.AppendUint64(in, random.Uint64())
		}
		src, _ := nd.HostBuffer(in).View(c.from, count)
		var results [2][]byte
		for i := range results {
			dst, _ := nd.New(c.to, count)
			if err := converter.Convert(dst, src); err != nil {
				t.Fatal(err)
			}
			results[i], _ = dst.Bytes()
			converter.unpack = nil
		}
		if !bytes.Equal(results[0], results[1]) || !bytes.HasPrefix(results[0], nan.Bits()) {
			t.Errorf("%v: the two paths differ, or the missing value is no NaN", c)
		}
	}
}
