package codec_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/nd"
)

func init() {
	const szip = `imagecodecs_szip {"options_mask":40,"pixels_per_block":8,"pixels_per_scanline":11,`
	addSamples(2, "<u2", []int{8, 11, 3}, `imagecodecs_aec {"bitspersample":16}`, `imagecodecs_aec {"bitspersample":9,"flags":32,"rsi":5}`,
		szip+`"bits_per_pixel":16} ...`, szip+`"bits_per_pixel":32} ...`)
}

func TestAECWithPython(t *testing.T) { swapWithPython(t, "codecs", "peer_aec") }

func TestAECRefusesValuesThatDoNotFit(t *testing.T) {
	for spec, value := range map[string]int16{
		`imagecodecs_aec {"bitspersample":12}`:                                                                  4096,
		`imagecodecs_aec {"bitspersample":12,"flags":9}`:                                                        2048,
		`imagecodecs_aec {"bitspersample":12,"flags":1}`:                                                        -1,
		`imagecodecs_szip {"options_mask":32,"pixels_per_block":8,"bits_per_pixel":12,"pixels_per_scanline":8}`: -1,
	} {
		b := describe(3, spec, "int16", 8).bind(t)
		if _, err := b.encode(numbers(0, 1, 2, value, 4, 5, 6, 7)); !errors.Is(err, nd.ErrType) {
			t.Errorf("%s stores %d: %v", spec, value, err)
		}
	}
}

// Without "bitspersample", Python encodes an int16 chunk of a v2 array as 16 bits, signed or not.
func TestAECRefusesAnAmbiguousSign(t *testing.T) {
	signed := describe(2, `imagecodecs_aec {"bitspersample":16,"flags":9}`, "<i2", 8).bind(t)
	unstated := describe(2, "imagecodecs_aec", "<i2", 8).bind(t)
	far := numbers[int16](900, 901, 899, 905, 900, 900, 910, 890)
	if got, err := unstated.decode(mustEncode(t, signed, far)); err != nil || !bytes.Equal(got, far) {
		t.Errorf("values that the sign does not change: %v", err)
	}
	around := numbers[int16](3, -2, 4, -9, 0, 1, 1, 2)
	if _, err := unstated.decode(mustEncode(t, signed, around)); err == nil || !strings.Contains(err.Error(), "flags") {
		t.Errorf("values that the sign changes: %v", err)
	}
}

func TestAECRefusesSettings(t *testing.T) {
	for _, spec := range []string{
		`imagecodecs_aec {"bitspersample":33}`, `imagecodecs_aec {"flags":16}`, `imagecodecs_aec {"flags":128}`,
		`imagecodecs_aec {"blocksize":9}`, `imagecodecs_szip`,
		`imagecodecs_szip {"pixels_per_block":8,"bits_per_pixel":48,"pixels_per_scanline":8}`,
		`imagecodecs_szip {"pixels_per_block":2,"bits_per_pixel":8,"pixels_per_scanline":9000}`,
	} {
		if _, err := describe(2, spec, "u1", 64).tryBind(nil); !errors.Is(err, codec.ErrUnsupported) {
			t.Errorf("%s gives %v", spec, err)
		}
	}
}
