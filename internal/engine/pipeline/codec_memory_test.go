package pipeline

import (
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/nd"
)

func TestCodecMemoryBoundsTheWorkers(t *testing.T) {
	inShards := codec.Spec{Name: metadata.ShardingName, Config: codec.Config{
		"chunk_shape": []int{1024},
		"codecs":      []codec.Spec{metadata.BytesSpec(nil), codec.Zstd(19)},
	}}
	fill, err := nd.NewFill(nd.Uint8, 0)
	if err != nil {
		t.Fatal(err)
	}
	in := codec.Input{Format: 3, Shape: []int{4096}, DType: nd.Uint8, Fill: fill}
	c, err := binder{maxBytes: 1 << 20}.bind([]codec.Spec{inShards}, in, 0)
	if err != nil {
		t.Fatal(err)
	}
	p := &Pipeline{Settings: Settings{Workers: 8, Memory: 128 << 20}, shared: &shared{chain: c}}
	if got := p.limits(0, true).Total; got > 3 {
		t.Errorf("%d workers may encode, and each needs %d bytes", got, p.CodecMemory(true))
	}
	if got := p.limits(32, true); got.Compute < 1 || got.Compute > 3 || got.Total <= got.Compute {
		t.Errorf("with a store to wait for, the limits are %+v", got)
	}
	if got := p.limits(0, false).Total; got < 8 {
		t.Errorf("only %d workers may decode", got)
	}
	if got := new(Pipeline).CodecMemory(true); got != 0 {
		t.Errorf("an unbound pipeline needs %d bytes", got)
	}
}
