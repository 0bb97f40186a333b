package zarr_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const (
	side = 512
	mib  = 1 << 20
)

// volume returns noisy planes of half a MiB each.
func volume(planes int) nd.View {
	r, data := rand.New(rand.NewPCG(1, 2)), make([]uint16, planes*side*side)
	for i := range data {
		data[i] = uint16(i%side/8) + uint16(r.Uint32()%16)
	}
	return must.Get(nd.ViewOf(data, planes, side, side))
}

func volumeSpec(planes int) zarr.Spec {
	return zarr.Spec{Shape: []int{planes, side, side}, DType: nd.Uint16, Chunks: []int{32, 64, 64}, Shards: []int{128, 256, 256}}
}

func storedVolume(b *testing.B, planes int) *zarr.Array {
	a := must.Get(zarr.Create(b.Context(), store.Local(b.TempDir(), store.NoSync()), "", volumeSpec(planes)))
	must.Do(a.Write(b.Context(), all, volume(planes)))
	return a
}

// BenchmarkWholeRead shows how time and memory grow with the data. extra-MiB is
// everything allocated besides the result, starting with empty pools.
func BenchmarkWholeRead(b *testing.B) {
	for _, planes := range []int{256, 2560} {
		b.Run(fmt.Sprint(planes/2, "MiB"), func(b *testing.B) {
			a := storedVolume(b, planes)
			b.SetBytes(int64(planes) * mib / 2)
			var before, after runtime.MemStats
			var extra uint64
			for b.Loop() {
				b.StopTimer()
				runtime.GC()
				runtime.GC()
				runtime.ReadMemStats(&before)
				b.StartTimer()
				values := must.Get(zarr.Read[uint16](b.Context(), a, all))
				runtime.ReadMemStats(&after)
				extra = max(extra, after.TotalAlloc-before.TotalAlloc-2*uint64(len(values.Data)))
			}
			b.ReportMetric(float64(extra)/mib, "extra-MiB")
		})
	}
}

// BenchmarkWrite compares a stream of planes with one whole write, and shows the cost of syncing.
func BenchmarkWrite(b *testing.B) {
	const planes = 512
	values := volume(planes)
	whole := func(a *zarr.Array) { must.Do(a.Write(b.Context(), all, values)) }
	stream := func(a *zarr.Array) {
		w := must.Get(a.Stream(b.Context(), 0))
		for i := range planes {
			must.Do(w.Write(must.Get(values.Slice(nd.Select(nd.At(i))))))
		}
		must.Do(w.Close())
	}
	raw, small := volumeSpec(planes), volumeSpec(planes)
	raw.Codecs, small.Shards, small.Chunks = []codec.Spec{}, nil, []int{16, 64, 64}
	noSync := []store.LocalOption{store.NoSync()}
	for _, c := range []struct {
		name  string
		spec  zarr.Spec
		write func(*zarr.Array)
		opts  []store.LocalOption
	}{
		{"shards/whole", volumeSpec(planes), whole, noSync},
		{"shards/stream", volumeSpec(planes), stream, noSync},
		{"shards/synced", volumeSpec(planes), whole, nil},
		{"raw-shards/whole", raw, whole, noSync},
		{"raw-shards/stream", raw, stream, noSync},
		{"files/whole", small, whole, noSync},
		{"files/synced", small, whole, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			dir := b.TempDir()
			b.SetBytes(planes * mib / 2)
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				must.Do(os.RemoveAll(dir))
				a := must.Get(zarr.Create(b.Context(), store.Local(dir, c.opts...), "", c.spec))
				b.StartTimer()
				c.write(a)
			}
		})
	}
}

// BenchmarkPoint reads single elements at random. bench/cached_point.py does the same with TensorStore.
func BenchmarkPoint(b *testing.B) {
	const planes = 128
	plain := storedVolume(b, planes)
	cached := must.Get(plain.With(zarr.Cached(zarr.NewCache(256 * mib))))
	must.Get(zarr.Read[uint16](b.Context(), cached, all))
	for name, a := range map[string]*zarr.Array{"uncached": plain, "cached": cached} {
		b.Run(name, func(b *testing.B) {
			r, value := rand.New(rand.NewPCG(3, 4)), make([]uint16, 1)
			b.ReportAllocs()
			for b.Loop() {
				must.Do(zarr.ReadInto(b.Context(), a, nd.Select(nd.At(r.IntN(planes)), nd.At(r.IntN(side)), nd.At(r.IntN(side))), value))
			}
		})
	}
}
