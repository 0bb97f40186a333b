package transfer

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"testing"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/nd"
)

func TestMain(m *testing.M) {
	testproc.Main(m, map[string]func([]string) error{"echo": echo, "mark": mark, "flood": flood})
}

// echo sends back what it receives.
func echo(args []string) error {
	e, ctx := must.Get(dial(args[0], args[1])), context.Background()
	for {
		m, err := e.Receive(ctx, 0, nil)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err := errors.Join(err, e.Send(ctx, 1, m.View), m.Close()); err != nil {
			return err
		}
	}
}

// mark writes to a view that it has received, and later sends a copy of it.
func mark(args []string) error {
	e, ctx := must.Get(dial(args[0], args[1])), context.Background()
	v := must.Get(e.Receive(ctx, 0, nil)).View
	return errors.Join(v.Set(-1, 0, 1), e.Send(ctx, 1, counting()), second(e.Receive(ctx, 2, nil)), e.Send(ctx, 3, must.Get(v.Clone())))
}

func flood(args []string) error {
	return must.Get(dial(args[0], args[1])).Send(context.Background(), 0, must.Get(nd.New(nd.Int32, huge)))
}

func startPeer(t *testing.T, role, transport string) (*testproc.Process, *Endpoint) {
	l := listen(t, transport)
	peer := testproc.Start(t, role, transport, l.Addr().String())
	e := must.Get(l.Accept(t.Context()))
	t.Cleanup(func() { _ = e.Close() })
	return peer, e
}

func TestEchoThroughAProcess(t *testing.T) {
	views := append(everyKindOfView(), shared(t, counting()), shared(t, counting(0, 2)), shared(t, records()))
	eachTransport(t, func(t *testing.T, transport string) {
		peer, e := startPeer(t, "echo", transport)
		for i, want := range views {
			must.ErrorIs(t, e.Send(t.Context(), 0, want), nil)
			got := must.Get(e.Receive(t.Context(), 1, nil))
			asHandle := transport == "unix" && want.Buffer().Space() == nd.Shared
			if !equal(got.View, want) || asHandle != (got.View.Buffer().Space() == nd.Shared) || asHandle && got.View.DType() != want.DType() {
				t.Errorf("view %d, %v, came back as another %v", i, want, got.View)
			}
			must.ErrorIs(t, got.Close(), nil)
		}
		must.ErrorIs(t, e.Close(), nil)
		peer.Wait()
	})
}

func TestAHandleAliases(t *testing.T) {
	v := must.Get(shared(t, counting(3, 4)).Slice(nd.Select(nd.From(1), nd.All().Step(-2))))
	peer, e := startPeer(t, "mark", "unix")
	must.ErrorIs(t, errors.Join(e.Send(t.Context(), 0, v), second(e.Receive(t.Context(), 1, nil))), nil)
	if got := describe(v); got != "int32 [2 2] [7 -1 11 9]" {
		t.Errorf("after the peer's write, this side sees %s", got)
	}
	must.ErrorIs(t, errors.Join(v.Set(-2, 1, 0), e.Send(t.Context(), 2, counting())), nil)
	if got := describe(must.Get(e.Receive(t.Context(), 3, nil)).View); got != "int32 [2 2] [7 -1 -2 9]" {
		t.Errorf("after this side's write, the peer sees %s", got)
	}
	peer.Wait()
}

func TestAKilledSender(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		peer, e := startPeer(t, "flood", transport)
		got, err := e.Receive(t.Context(), 0, func(t nd.DType, shape ...int) (nd.View, error) {
			peer.Kill()
			return nd.New(t, shape...)
		})
		if err == nil || errors.Is(err, io.EOF) || got.View.Rank() != 0 {
			t.Errorf("got %v and error %v", got.View, err)
		}
	})
}

func TestHandles(t *testing.T) {
	seg := segment(t, 1<<30)
	sender, receiver := pair(t, "unix", MaxMessage(100))
	whole := must.Get(seg.Buffer().View(nd.Uint8, 1<<30))
	end := must.Get(whole.Slice(nd.Select(nd.From(-2))))
	must.ErrorIs(t, errors.Join(end.Set(7, 1), <-sendAll(t.Context(), sender, whole, end.ReadOnly(), end), seg.Close()), nil)

	copied := must.Get(nd.New(nd.Uint8, 2))
	if err := receiver.ReceiveInto(t.Context(), 2, copied); err != nil || describe(copied) != "uint8 [2] [0 7]" {
		t.Errorf("copied %s (error %v)", describe(copied), err)
	}
	readOnly := must.Get(receiver.Receive(t.Context(), 1, nil))
	must.ErrorIs(t, readOnly.View.Set(1, 0), nd.ErrReadOnly)
	must.ErrorIs(t, second(receiver.Receive(t.Context(), 0, nd.New)), ErrTooLarge)
	m := must.Get(receiver.Receive(t.Context(), 0, nil))
	if err := errors.Join(receiver.Close(), m.View.Set(8, -2)); err != nil || describe(readOnly.View) != "uint8 [2] [8 7]" {
		t.Errorf("got %s (error %v)", describe(readOnly.View), err)
	}
	must.ErrorIs(t, errors.Join(m.Close(), readOnly.Close()), nil)
	must.ErrorIs(t, second(m.View.At(0)), nd.ErrReleased)
}

func TestHandlesDoNotLeak(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("descriptors are counted in /proc")
	}
	v := shared(t, counting(2))
	sender, receiver := pair(t, "unix")
	before := len(must.Get(os.ReadDir("/proc/self/fd")))
	must.ErrorIs(t, <-sendAll(t.Context(), sender, v, v, v, v), nil)
	must.ErrorIs(t, errors.Join(must.Get(receiver.Receive(t.Context(), 1, nil)).Close(), receiver.ReceiveInto(t.Context(), 2, counting(2))), nil)
	must.ErrorIs(t, receiver.ReceiveInto(t.Context(), 3, counting(3)), nd.ErrShape)
	must.ErrorIs(t, receiver.Close(), nil)
	if after := len(must.Get(os.ReadDir("/proc/self/fd"))); after >= before {
		t.Errorf("%d descriptors became %d, though the socket was closed", before, after)
	}
}
