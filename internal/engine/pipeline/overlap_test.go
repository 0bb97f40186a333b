package pipeline

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// A hook is called before each "open" and "read" that is made in its context, and may fail it.
type hook func(request string) error

type hookKey struct{}

func runHook(ctx context.Context, request string) error {
	if h, ok := ctx.Value(hookKey{}).(hook); ok {
		return h(request)
	}
	return nil
}

type hookedStore struct{ store.Writer }

func (s hookedStore) Traits() store.Traits { return store.TraitsOf(s.Writer) }

func (s hookedStore) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if err := runHook(ctx, "open"); err != nil {
		return nil, err
	}
	object, err := s.Writer.Open(ctx, key, first)
	if err != nil {
		return nil, err
	}
	return hookedObject{object}, nil
}

type hookedObject struct{ store.Object }

func (o hookedObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := runHook(ctx, "read"); err != nil {
		return err
	}
	return o.Object.ReadAt(ctx, p, off)
}

// pausedRead is a read that stands still before one of its requests.
type pausedRead struct {
	dst    nd.View
	reads  int
	resume chan error
	done   chan error
}

// pauseRead starts a read on a pipeline with one worker. It returns when the read is about to make its nth request of a kind.
func pauseRead(t *testing.T, p *Pipeline, sel nd.Selection, kind string, nth int) *pausedRead {
	region := p.resolve(sel)
	r := &pausedRead{dst: must.Get(nd.New(p.DType, region.Shape()...)), resume: make(chan error), done: make(chan error, 1)}
	paused := make(chan struct{})
	ctx := context.WithValue(t.Context(), hookKey{}, hook(func(request string) error {
		if request == "read" {
			r.reads++
		}
		if request != kind {
			return nil
		}
		nth--
		if nth != 0 {
			return nil
		}
		close(paused)
		return <-r.resume
	}))
	go func() { r.done <- p.Read(ctx, region, r.dst) }()
	select {
	case <-paused:
	case err := <-r.done:
		t.Fatalf("the read ended before its pause, with the error %v", err)
	}
	return r
}

// finish answers the request with a failure or nil, and returns the error of the read.
func (r *pausedRead) finish(failure error) error {
	r.resume <- failure
	return <-r.done
}

// wantAll finishes the read, and checks that every element has one value.
func (r *pausedRead) wantAll(t *testing.T, want int32) {
	t.Helper()
	must.Do(r.finish(nil))
	wantAll(t, must.Get(nd.Data[int32](r.dst)), want)
}

func wantAll(t *testing.T, values []int32, want int32) {
	t.Helper()
	if at := slices.IndexFunc(values, func(v int32) bool { return v != want }); at >= 0 {
		t.Fatalf("element %d is %d, want %d", at, values[at], want)
	}
}

func fillWith(t *testing.T, p *Pipeline, value int32) {
	must.Do(p.Write(t.Context(), p.resolve(all), must.Get(must.Get(nd.ViewOf([]int32{value}, 1)).Broadcast(p.Shape...)), true))
}

// eachLayout runs a test on four chunks of ones, each a batch of its own, with and without a shard around them.
// The writer shares nothing with the reader but the stored objects, like another process.
func eachLayout(t *testing.T, test func(t *testing.T, reader, writer *Pipeline)) {
	const chunk = batchBytes / 4
	for _, name := range []string{"chunks", "shard", "local shard"} {
		t.Run(name, func(t *testing.T) {
			spec := metadata.Spec{Shape: []int{4 * chunk}, DType: nd.Int32, Chunks: []int{chunk}}
			if name != "chunks" {
				spec.Shards = spec.Shape
			}
			var st store.Writer = store.Memory()
			if name == "local shard" {
				st = store.Local(t.TempDir(), store.NoSync())
			}
			single := usual
			single.Workers = 1
			writer := must.Get(New(st, "", layoutOf(spec), usual))
			fillWith(t, writer, 1)
			reader := must.Get(New(hookedStore{st}, "", layoutOf(spec), single))
			test(t, reader, writer)
			if left := reader.reads.load(); len(left) > 0 {
				t.Errorf("%d reads are still listed", len(left))
			}
		})
	}
}

// most covers no shard, and touches every chunk.
var most = nd.Select(nd.From(1))

func TestOverlappingReadsLoadAChunkOnce(t *testing.T) {
	eachLayout(t, func(t *testing.T, p, _ *Pipeline) {
		for _, sel := range []nd.Selection{most, all} {
			taker := pauseRead(t, p, most, "open", 1)
			wantAll(t, read[int32](t, p, sel), 1)
			taker.wantAll(t, 1)
			// Without a shard, it had claimed its first chunk.
			if taker.reads > 1 {
				t.Errorf("the second read made %d requests of its own", taker.reads)
			}
		}
		p.GeneralPath = true
		taker := pauseRead(t, p, most, "open", 1)
		read[int32](t, p, most)
		taker.wantAll(t, 1)
		if taker.reads < 4 {
			t.Errorf("the general path made only %d requests", taker.reads)
		}
	})
}

func TestAReadTakesNothingFromBeforeAWrite(t *testing.T) {
	eachLayout(t, func(t *testing.T, p, writer *Pipeline) {
		for _, value := range []int32{2, 0} { // the fill value removes the objects
			for _, sel := range []nd.Selection{most, all} {
				fillWith(t, writer, 1)
				early := pauseRead(t, p, most, "read", 2)
				fillWith(t, writer, value)
				late := pauseRead(t, p, sel, "open", 1)
				must.Do(early.finish(nil))
				late.wantAll(t, value)
			}
		}
	})
}

func TestAReadThatHasOpenedAShardTakesNoOtherVersion(t *testing.T) {
	eachLayout(t, func(t *testing.T, p, writer *Pipeline) {
		if p.chain.shard == nil {
			t.Skip("each chunk has a version of its own")
		}
		for _, sel := range []nd.Selection{most, all} {
			fillWith(t, writer, 1)
			early := pauseRead(t, p, sel, "read", 2)
			fillWith(t, writer, 2)
			wantAll(t, read[int32](t, p, most), 2)
			early.wantAll(t, 1)
		}
	})
}

func TestAStalledOrFailedReadHindersNoOther(t *testing.T) {
	eachLayout(t, func(t *testing.T, p, _ *Pipeline) {
		broken := errors.New("broken")
		taker := pauseRead(t, p, most, "open", 1)
		stalled := pauseRead(t, p, most, "read", 2)
		failed := pauseRead(t, p, most, "read", 1)
		must.Fail(t, failed.finish(broken), broken)
		taker.wantAll(t, 1)
		stalled.wantAll(t, 1)
	})
}

func TestAReadThatHasEndedIsGivenNothing(t *testing.T) {
	eachLayout(t, func(t *testing.T, p, _ *Pipeline) {
		cancelled := pauseRead(t, p, most, "open", 1)
		giver := pauseRead(t, p, most, "read", 2)
		must.Fail(t, cancelled.finish(context.Canceled), context.Canceled)
		values := must.Get(nd.Data[int32](cancelled.dst))
		clear(values)
		giver.wantAll(t, 1)
		wantAll(t, values, 0)
	})
}

func TestACopyThatPanicsLeavesNoWrongValue(t *testing.T) {
	eachLayout(t, func(t *testing.T, p, _ *Pipeline) {
		read[int32](t, p, most)
		taker := pauseRead(t, p, most, "read", 1)
		to, c := recipient{read: p.reads.load()[0], n: 3}, p.chain
		if c.shard != nil {
			to.shard = shardVersion{[]int{0}, to.read.versions[0].Load()}
			c = c.shard.inner
		}
		func() {
			defer func() { _ = recover() }()
			to.deliver(c, strided.Elements{Bytes: []byte{}})
			t.Error("a copy from an empty chunk did not panic")
		}()
		taker.wantAll(t, 1)
	})
}

// sharedSpec returns an array of 3 by 3 chunks that are large enough to be shared.
func sharedSpec(r *rand.Rand) metadata.Spec {
	s := metadata.Spec{DType: nd.Int32, Shape: []int{250, 230}, Chunks: []int{96, 90}}
	if r.IntN(2) == 0 {
		s.Codecs = append(s.Codecs, codec.Transpose(1, 0))
	}
	s.Codecs = append(s.Codecs, codec.Spec{Name: "bytes", Config: codec.Config{"endian": []string{"little", "big"}[r.IntN(2)]}})
	s.Codecs = append(s.Codecs, []codec.Spec{codec.Zstd(1), codec.Blosc("lz4", 5, "shuffle"), {Name: "crc32c"}}[r.IntN(3)])
	if r.IntN(2) == 0 {
		s.Shards = []int{96 * (1 + r.IntN(3)), 90 * 2}
	}
	return s
}

func TestSharedReadsEqualTheGeneralPath(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		spec, st := sharedSpec(r), store.Memory()
		general := must.Get(New(st, "", layoutOf(spec), everyPath(st)["general"].settings))
		values := make([]int32, 250*170) // the last chunks stay absent
		for i := range values {
			values[i] = r.Int32N(1000)
		}
		write(t, general, nd.Select(nd.All(), nd.Span(0, 170)), values...)
		p := must.Get(New(hookedStore{st}, "", layoutOf(spec), everyPath(st)["one worker"].settings))

		points := make([][]int, 50)
		for i := range points {
			points[i] = []int{r.IntN(250), r.IntN(230)}
		}
		selections := []nd.Selection{nd.Points(points...)}
		for range 4 {
			sel, _ := randomSelection(r, spec.Shape)
			selections = slices.Insert(selections, r.IntN(len(selections)+1), sel)
		}
		var reads []*pausedRead
		for _, sel := range selections {
			reads = append(reads, pauseRead(t, p, sel, "open", 1))
		}
		for i, paused := range reads {
			must.Do(paused.finish(nil))
			if !slices.Equal(must.Get(nd.Data[int32](paused.dst)), read[int32](t, general, selections[i])) {
				t.Fatalf("seed %d: read %d differs, in %+v", seed, i, spec)
			}
		}
	}
}

func TestReadsThatShareAChunkOwnTheirBlobs(t *testing.T) {
	const chunk = minSharedBytes / 16
	single := usual
	single.Workers = 1
	p := must.Get(New(hookedStore{store.Memory()}, "", layoutOf(metadata.Spec{Shape: []int{2 * chunk}, DType: nd.Bytes, Chunks: []int{chunk}}), single))
	blobs := slices.Repeat([][]byte{{7}}, 2*chunk)
	write(t, p, all, blobs...)
	taker := pauseRead(t, p, all, "open", 1)
	for _, blob := range read[[]byte](t, p, all) {
		clear(blob)
	}
	must.Do(taker.finish(nil))
	if !reflect.DeepEqual(must.Get(nd.Data[[]byte](taker.dst)), blobs) || taker.reads != 1 {
		t.Errorf("the blobs are wrong, or were not shared: %d requests", taker.reads)
	}
}

func TestSharedReadsBesideAWriterAndCancellation(t *testing.T) {
	for seed := range uint64(8) {
		spec := sharedSpec(rand.New(rand.NewPCG(seed, 0)))
		var st store.Writer = store.Memory()
		if seed%2 == 0 {
			st = store.Local(t.TempDir(), store.NoSync())
		}
		settings := usual
		settings.Workers = int(seed % 3)
		p, writer := must.Get(New(hookedStore{st}, "", layoutOf(spec), settings)), must.Get(New(st, "", layoutOf(spec), usual))
		const writes = 10
		var written atomic.Int32
		var readers sync.WaitGroup
		for reader := range uint64(6) {
			readers.Go(func() {
				r := rand.New(rand.NewPCG(seed, reader))
				for written.Load() < writes && !t.Failed() {
					readBesideWriter(t, r, p, written.Load())
				}
			})
		}
		for written.Load() < writes {
			fillWith(t, writer, written.Load()+1)
			written.Add(1)
		}
		readers.Wait()
	}
}

// readBesideWriter reads, or cancels a read of, an array that is filled with ever larger values.
func readBesideWriter(t *testing.T, r *rand.Rand, p *Pipeline, least int32) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var requests atomic.Int32
	cancelAt := r.Int32N(40)
	ctx = context.WithValue(ctx, hookKey{}, hook(func(string) error {
		if requests.Add(1) == cancelAt {
			cancel()
		}
		return nil
	}))
	const step = 7
	top, left := r.IntN(150), r.IntN(150)
	region := p.resolve(nd.Select(nd.From(top).Step(step), nd.From(left).Step(step)))
	dst := must.Get(nd.New(nd.Int32, region.Shape()...))
	values := must.Get(nd.Data[int32](dst))
	defer clear(values) // the race detector sees a copy that comes after the read
	if err := p.Read(ctx, region, dst); err != nil {
		if !errors.Is(err, context.Canceled) || ctx.Err() == nil {
			t.Error(err)
		}
		return
	}
	object, columns := p.Grid.Largest(), region.Axes[1].Count
	valueOf := map[[2]int]int32{}
	for i, value := range values {
		coords := [2]int{(top + i/columns*step) / object[0], (left + i%columns*step) / object[1]}
		if other, met := valueOf[coords]; value < least || met && other != value {
			t.Errorf("after write %d, object %v gives %d beside %d", least, coords, value, other)
			return
		}
		valueOf[coords] = value
	}
}
