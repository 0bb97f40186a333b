package codec_test

import (
	"testing"

	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/imagecodecs"
)

func TestIsLossy(t *testing.T) {
	jpeg := codec.Spec{Name: "imagecodecs_jpeg"}
	shards := func(inner any) codec.Spec {
		return codec.Spec{Name: "sharding_indexed", Config: codec.Config{"codecs": inner}}
	}
	for want, specs := range map[bool][]codec.Spec{
		true: {
			jpeg,
			{Name: "imagecodecs_webp", Config: codec.Config{"lossless": false}},
			{Name: "numcodecs.delta", Config: codec.Config{"dtype": "<f4"}},
			shards([]codec.Spec{shards([]codec.Spec{jpeg})}),
			shards([]any{map[string]any{"name": jpeg.Name}}),
		},
		false: {
			codec.Zstd(0), {Name: "imagecodecs_webp"}, {Name: "bitround"}, {Name: "unknown"},
			{Name: "delta", Config: codec.Config{"dtype": "<i4"}},
			shards([]any{"bytes"}),
		},
	} {
		for _, spec := range specs {
			if codec.IsLossy(spec) != want {
				t.Errorf("IsLossy(%v) is %v", spec, !want)
			}
		}
	}
}
