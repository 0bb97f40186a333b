package cuda_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/zarr/cuda"
	"github.com/gozarr/zarr/internal/sys/device"
	"github.com/gozarr/zarr/internal/testing/cudatest"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer"
)

// twin is some memory, and host memory that is kept the same by the host's own copy.
type twin struct{ real, model nd.Buffer }

func whole(b nd.Buffer) nd.View { return must.Get(b.View(nd.Uint8, b.Len())) }

func newTwin(real nd.Buffer, seed byte) twin {
	model := make([]byte, real.Len())
	must.Get(rand.NewChaCha8([32]byte{seed}).Read(model))
	must.Get(0, nd.Copy(whole(real), whole(nd.HostBuffer(model))))
	return twin{real, nd.HostBuffer(model)}
}

// randomViews lays the same view, with shuffled, spaced and reversed axes, on both twins.
func (w twin) randomViews(random *rand.Rand, dtype nd.DType, shape []int, mayRepeat bool) (real, model nd.View) {
	skip, strides, offset, next := random.IntN(100), make([]int, len(shape)), 0, dtype.Size()
	order := random.Perm(len(shape))
	for i := range shape {
		axis := order[i]
		if skip%2 == 0 {
			axis = len(shape) - 1 - i
		}
		strides[axis] = next * (1 + random.IntN(5)/4)
		next = strides[axis] * (shape[axis] + random.IntN(3)/2)
		switch choice := random.IntN(8); {
		case choice == 0:
			offset, strides[axis] = offset+(shape[axis]-1)*strides[axis], -strides[axis]
		case choice == 1 && mayRepeat:
			strides[axis] = random.IntN(2) * dtype.Size()
		}
	}
	view := func(b nd.Buffer) nd.View {
		return must.Get(must.Get(b.Slice(skip, b.Len())).StridedView(dtype, shape, strides, offset))
	}
	return view(w.real), view(w.model)
}

func TestCopyAgreesWithTheHost(t *testing.T) {
	const size = 1 << 20
	gpu := cudatest.Open(t, 0)
	other := cudatest.Open(t, must.Get(cuda.Count())-1)
	twins := []twin{
		newTwin(nd.HostBuffer(make([]byte, size)), 0), newTwin(must.Get(gpu.AllocPinned(size)).Buffer(), 1),
		newTwin(must.Get(gpu.Alloc(size)).Buffer(), 2), newTwin(must.Get(gpu.Alloc(size)).Buffer(), 3), newTwin(must.Get(other.Alloc(size)).Buffer(), 4),
	}
	padded := must.Get(nd.TypeOf[record]())
	types := [][2]nd.DType{
		{nd.Uint8, nd.Uint8}, {nd.Float32, nd.Float32}, {nd.Raw(3), nd.Raw(3)},
		{padded, padded}, {padded, padded.Packed()}, {padded.Packed(), padded},
	}
	random, got := rand.New(rand.NewPCG(5, 6)), make([]byte, size)
	for step := range 1000 {
		to, from, pair := twins[random.IntN(len(twins))], twins[random.IntN(len(twins))], types[random.IntN(len(types))]
		shape := make([]int, random.IntN(5))
		for i := range shape {
			shape[i] = 1 + random.IntN(5)
		}
		if random.IntN(8) == 0 {
			shape = []int{2, 24, 1500 / max(pair[0].Size(), pair[1].Size())}
		}
		dst, dstModel := to.randomViews(random, pair[0], shape, false)
		src, srcModel := from.randomViews(random, pair[1], shape, true)
		err := errors.Join(nd.Copy(dst, src), nd.Copy(dstModel, srcModel), nd.Copy(whole(nd.HostBuffer(got)), whole(to.real)))
		if err != nil || !bytes.Equal(got, must.Get(to.model.Bytes())) {
			t.Fatalf("step %d: to %v with strides %v from %v with strides %v (error %v)", step, dst, dst.Strides(), src, src.Strides(), err)
		}
	}
}

func noise(dtype nd.DType, shape ...int) nd.View {
	v := must.Get(nd.New(dtype, shape...))
	must.Get(rand.NewChaCha8([32]byte{}).Read(must.Get(v.Bytes())))
	return v
}

// These views are larger than the staging memory, and their rows further apart than the stand-in's greatest pitch.
func TestLargeCopies(t *testing.T) {
	gpu := cudatest.Open(t, 0)
	host := noise(nd.Float64, 2, 600, 1000)
	backwards := nd.Select(nd.Ellipsis(), nd.All().Step(-1))
	a, b := cudatest.New(t, gpu, nd.Float64, 2, 600, 1000), must.Get(cudatest.New(t, gpu, nd.Float64, 2, 600, 1000).Slice(backwards))
	must.ErrorIs(t, errors.Join(nd.Copy(b, host), nd.Copy(a, b)), nil)
	for _, sel := range []nd.Selection{nd.Select(), backwards, nd.Select(nd.All(), nd.At(3))} {
		if !bytes.Equal(packed(must.Get(a.Slice(sel))), packed(must.Get(host.Slice(sel)))) {
			t.Errorf("%v differs", sel)
		}
	}
}

func TestFill(t *testing.T) {
	v := cudatest.New(t, cudatest.Open(t, 0), nd.Int16, 4, 5)
	model := must.Get(nd.New(nd.Int16, 4, 5))
	for value, sel := range map[int]nd.Selection{
		-1: nd.Select(nd.From(1)), 258: nd.Select(nd.From(2)), 257: nd.Select(nd.All(), nd.At(2)), 7: nd.Select(nd.At(0), nd.At(1)),
	} {
		fill := must.Get(nd.NewFill(nd.Int16, value))
		if err := errors.Join(must.Get(v.Slice(sel)).Fill(fill), must.Get(model.Slice(sel)).Fill(fill)); err != nil || !bytes.Equal(packed(v), packed(model)) {
			t.Errorf("filling with %d gave %v (error %v)", value, packed(v), err)
		}
	}
}

func TestCopiesTakeFewCalls(t *testing.T) {
	cudatest.NeedStandIn(t)
	gpu := cudatest.Open(t, 0)
	host, a, b := noise(nd.Float32, 500, 500), cudatest.New(t, gpu, nd.Float32, 500, 500), cudatest.New(t, gpu, nd.Float32, 500, 500)
	cut := func(v nd.View, indices ...nd.Index) nd.View { return must.Get(v.Slice(nd.Select(indices...))) }
	for name, test := range map[string]struct {
		dst, src      nd.View
		calls, staged int
	}{
		"contiguous": {a, host, 1, 0},
		"window":     {cut(a, nd.All(), nd.From(9)), cut(host, nd.All(), nd.From(9)), 1, 0},
		"on device":  {cut(a, nd.All(), nd.From(9)), cut(b, nd.All(), nd.From(9)), 1, 0},
		"transposed": {must.Get(a.Transpose()), host, 1, 1e6},
		"reversed":   {host, cut(a, nd.All().Step(-1), nd.All().Step(-1)), 1, 1e6},
		"mirrored":   {a, cut(b, nd.All().Step(-1), nd.All().Step(-1)), 2, 2e6},
		"broadcast":  {host, must.Get(cut(a, nd.At(0)).Broadcast(500, 500)), 1, 2000},
		"zeros":      {a, must.Get(must.Get(nd.New(nd.Float32)).Broadcast(500, 500)), 0, 0},
	} {
		cudatest.Copies.Set(0)
		cudatest.PinnedBytes.Set(0)
		must.ErrorIs(t, nd.Copy(test.dst, test.src), nil)
		if calls, staged := cudatest.Copies.Get(), cudatest.PinnedBytes.Get(); calls != test.calls || staged != test.staged {
			t.Errorf("%s: %d calls and %d staged bytes, want %d and %d", name, calls, staged, test.calls, test.staged)
		}
	}
	cudatest.FailIn.Set(1)
	if _, ok := errors.AsType[*cuda.Error](nd.Copy(must.Get(a.Transpose()), host)); !ok {
		t.Error("the driver's failure was lost")
	}
}

func TestIdleStagingIsBounded(t *testing.T) {
	cudatest.NeedStandIn(t)
	memory, _ := cudatest.New(t, cudatest.Open(t, 0), nd.Uint8).Buffer().Memory()
	var giveBacks []func()
	for range 9 {
		_, giveBack, err := memory.(device.Memory).Stage(16 << 20)
		must.ErrorIs(t, err, nil)
		giveBacks = append(giveBacks, giveBack)
	}
	for _, giveBack := range giveBacks {
		giveBack()
	}
	if held := cudatest.PinnedHeld.Get(); held != 128<<20 {
		t.Errorf("%d bytes are pinned", held)
	}
}

func TestTransferBetweenDevices(t *testing.T) {
	gpu, want := cudatest.Open(t, 0), noise(nd.Float32, 1100, 1000)
	source := cudatest.New(t, gpu, nd.Float32, 1100, 1000)
	must.ErrorIs(t, nd.Copy(source, want), nil)
	listener := must.Get(transfer.Listen("tcp", ""))
	defer listener.Close()
	sender, receiver := must.Get(transfer.Dial(t.Context(), "tcp", listener.Addr().String())), must.Get(listener.Accept(t.Context()))
	defer sender.Close()
	defer receiver.Close()
	sent := make(chan error)
	go func() { sent <- sender.Send(t.Context(), 0, source) }()
	got := must.Get(receiver.Receive(t.Context(), 0, func(dtype nd.DType, shape ...int) (nd.View, error) {
		return cudatest.New(t, gpu, dtype, shape...), nil
	})).View
	if err := <-sent; err != nil || got.Buffer().Space() != nd.Device || !bytes.Equal(packed(got), packed(want)) {
		t.Errorf("got another %v (error %v)", got, err)
	}
}
