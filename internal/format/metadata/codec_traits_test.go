package metadata_test

import (
	"testing"

	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/imagecodecs"
	"github.com/gozarr/zarr/internal/format/metadata"
)

func TestIsLossy(t *testing.T) {
	jpeg := codec.Spec{Name: "imagecodecs_jpeg"}
	shards := func(inner any) codec.Spec {
		return codec.Spec{Name: "sharding_indexed", Config: codec.Config{"chunk_shape": []int{1}, "codecs": inner}}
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
			if metadata.IsLossy(spec) != want {
				t.Errorf("IsLossy(%v) is %v", spec, !want)
			}
		}
	}
}

func TestMayRefuse(t *testing.T) {
	codec.Register("test.unknown", nil)
	shards := func(inner ...any) codec.Spec {
		return codec.Spec{Name: "sharding_indexed", Config: codec.Config{"chunk_shape": []int{1}, "codecs": inner}}
	}
	for want, specs := range map[bool][]codec.Spec{
		true:  {{Name: "test.unknown"}, {Name: "absent"}, {Name: "vlen-utf8"}, shards("numcodecs.delta", "bytes")},
		false: {codec.Zstd(0), codec.Transpose(), {Name: "numcodecs.shuffle"}, shards("bytes", "crc32c")},
	} {
		for _, spec := range specs {
			if metadata.MayRefuse(spec) != want {
				t.Errorf("MayRefuse(%v) is %v", spec, !want)
			}
		}
	}
}
