package pipeline

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// largeChunk returns the layout and the values of an array that is one chunk, large enough to be shared.
func largeChunk(codecs ...codec.Spec) (metadata.Layout, []uint16) {
	rng := rand.New(rand.NewPCG(1, 2))
	values := make([]uint16, parallelBytes/2+12345)
	for i := range values {
		values[i] = uint16(i/100 + rng.IntN(4))
	}
	shape := []int{len(values)}
	return layoutOf(metadata.Spec{Shape: shape, Chunks: shape, DType: nd.Uint16, Codecs: codecs}), values
}

var lz4InBlosc = codec.Blosc("lz4", 5, "shuffle")

func TestALargeChunkIsTheSameWithAnyWorkers(t *testing.T) {
	for _, codecs := range [][]codec.Spec{{lz4InBlosc}, {lz4InBlosc, {Name: "crc32c"}}, {{Name: "crc32c"}, lz4InBlosc}} {
		layout, values := largeChunk(codecs...)
		st := store.Memory()
		many, tight := usual, usual
		many.Workers = 4
		tight.Workers = 4
		tight.Memory = 24 << 20
		paths := everyPath(st)
		paths["many"] = variant{st, many}
		paths["tight"] = variant{st, tight}
		var want []byte
		for name, v := range paths {
			p := must.Get(New(v.store, "", layout, v.settings))
			write(t, p, all, values...)
			stored := must.Get(p.ReadStored(t.Context(), []int{0}))
			if want != nil && !bytes.Equal(stored, want) {
				t.Errorf("%v, %s: other bytes are stored", codecs, name)
			}
			want = stored
			must.Equal(t, read[uint16](t, p, all), values)
			must.Equal(t, read[uint16](t, p, nd.Select(nd.Span(3, len(values)))), values[3:])
		}
	}
}

func TestHelpersFitTheBudget(t *testing.T) {
	layout, _ := largeChunk(lz4InBlosc)
	p := must.Get(New(store.Memory(), "", layout, usual))
	p.Workers = 8
	scratch, codecs := p.chain.scratchBytes(), p.CodecMemory(true)
	helped := false
	for p.Memory = scratch + codecs; p.Memory < 10*(scratch+codecs); p.Memory += codecs / 2 {
		for _, inFlight := range []int{0, 32} {
			l := p.limits(inFlight, true)
			computing := min(l.Compute, l.Total) + l.Helpers
			if computing > p.Workers || l.Total*scratch+computing*codecs > p.Memory {
				t.Errorf("the limits are %+v for %d bytes", l, p.Memory)
			}
			helped = helped || l.Helpers > 0
		}
	}
	if !helped {
		t.Error("no budget leaves room for a helper")
	}
}

// watchedReads calls before ahead of each read from the middle of an object.
type watchedReads struct {
	store.Writer
	before func() error
}

func (s watchedReads) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	object, err := s.Writer.Open(ctx, key, first)
	return watchedObject{object, s.before}, err
}

type watchedObject struct {
	store.Object
	before func() error
}

func (o watchedObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	if off > o.Size()/3 {
		if err := o.before(); err != nil {
			return err
		}
	}
	return o.Object.ReadAt(context.WithoutCancel(ctx), p, off)
}

func TestOnlyBadBytesInALargeChunkAreDamage(t *testing.T) {
	layout, values := largeChunk(lz4InBlosc)
	st := store.Memory()
	p := must.Get(New(st, "", layout, usual))
	write(t, p, all, values...)
	readFrom := func(ctx context.Context, from store.Store) error {
		single := usual
		single.Workers = 1
		return must.Get(New(from, "", layout, single)).Read(ctx, p.resolve(all), must.Get(nd.New(p.DType, len(values))))
	}

	failure := errors.New("the disk failed")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for want, err := range map[error]error{
		failure:          readFrom(t.Context(), watchedReads{st, func() error { return failure }}),
		context.Canceled: readFrom(ctx, watchedReads{st, func() error { cancel(); return nil }}),
	} {
		if !errors.Is(err, want) || errors.Is(err, errs.ErrDamaged) {
			t.Errorf("got %v, want %v", err, want)
		}
	}

	stored := must.Get(p.ReadStored(t.Context(), []int{0}))
	clear(stored[len(stored)/2:])
	must.Do(p.WriteStored(t.Context(), []int{0}, stored))
	must.Fail(t, readFrom(t.Context(), st), errs.ErrDamaged, "blosc")
	must.Fail(t, readFrom(t.Context(), remote{st}), errs.ErrDamaged, "blosc")
}
