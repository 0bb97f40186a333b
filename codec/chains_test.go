package codec_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// chainOf reads codecs as describe does, with " | " between them.
func chainOf(text string) (specs []codec.Spec) {
	for link := range strings.SplitSeq(text, " | ") {
		s := describe(0, link, "")
		specs = append(specs, codec.Spec{Name: s.Name, Config: s.Config})
	}
	return specs
}

func TestV2FiltersRoundOnlyTheirOwnType(t *testing.T) {
	const quantize, big = `quantize {"digits":2,"dtype":"<f8"}`, `bytes {"endian":"big"} | `
	for chain, writable := range map[string]bool{
		`quantize {"digits":2,"dtype":"<f4"}`:                     false,
		`delta {"dtype":"<f4"}`:                                   false,
		`fixedscaleoffset {"dtype":"<i8","scale":0.5,"offset":0}`: false,
		`astype {"decode_dtype":"<i8","encode_dtype":"<f4"}`:      false,
		big + quantize: false,
		`shuffle {"elementsize":8} | ` + quantize:                          false,
		"zlib | " + quantize:                                               false,
		`crc32 | crc32 | bitround {"keepbits":2}`:                          false,
		`astype {"decode_dtype":"<f8","encode_dtype":"<f4"} | ` + quantize: false,

		big + `quantize {"digits":2,"dtype":">f8"}`:                                     true,
		`delta {"dtype":"<i4"}`:                                                         true,
		quantize + ` | delta {"dtype":"<f8"}`:                                           true,
		`astype {"decode_dtype":"<f8","encode_dtype":"<f4"} | bitround {"keepbits":20}`: true,
	} {
		values := []float64{1.5, 273.25, -1013}
		spec := zarr.Spec{Format: 2, Shape: []int{3}, DType: nd.Float64, Codecs: chainOf(chain)}
		a, err := zarr.Create(t.Context(), store.Memory(), "", spec)
		if err != nil || !writable {
			if writable || !errors.Is(err, codec.ErrUnsupported) {
				t.Errorf("%s: creating gives %v", chain, err)
			}
			continue
		}
		err = zarr.Write(t.Context(), a, nd.Select(), values)
		if got, readErr := zarr.Read[float64](t.Context(), a, nd.Select()); !slices.Equal(got.Data, values) {
			t.Errorf("%s: got %v, %v", chain, got.Data, errors.Join(err, readErr))
		}
	}
}
