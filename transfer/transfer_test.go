package transfer

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer/internal/wire"
)

// huge is more elements than any socket buffers.
const huge = 8 << 20

func everyKindOfView() []nd.View {
	words := must.Get(nd.ViewOf([]string{"", "température", "a\x00b", strings.Repeat("long", 50_000), "e", "f"}, 2, 3))
	return []nd.View{
		counting(), counting(0), counting(3, 0, 2), counting(2, 3), counting(300, 1000), records(),
		must.Get(counting(4, 5, 6).Transpose()), must.Get(counting(4, 5, 6).Transpose(1, 2, 0)),
		must.Get(counting(2, 1100, 1000).Slice(nd.Select(nd.All().Step(-1), nd.From(1)))),
		must.Get(counting(3).Broadcast(2, 3)), must.Get(nd.New(nd.Datetime("ms", 10), 2)),
		words, must.Get(words.Transpose()), must.Get(words.Slice(nd.Select(nd.At(0), nd.At(1)))), must.Get(nd.New(nd.String, 0, 2)),
		must.Get(nd.ViewOf([][]byte{{1, 2}, nil, {3}}, 3)),
	}
}

// backwards returns a target that is contiguous in neither order.
func backwards(like nd.View) nd.View {
	target := must.Get(nd.New(like.DType(), like.Shape()...))
	if target.Rank() == 0 {
		return target
	}
	return must.Get(target.Slice(nd.Select(nd.All().Step(-1))))
}

func TestEveryKindOfView(t *testing.T) {
	views := everyKindOfView()
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, transport)
		sent := sendAll(t.Context(), sender, views...)
		for tag, want := range views {
			if got := must.Get(receiver.Receive(t.Context(), uint64(tag), nil)); !equal(got.View, want) {
				t.Errorf("view %d, %v, came as another %v", tag, want, got.View)
			}
		}
		must.ErrorIs(t, <-sent, nil)
		// Asking for the last one first sets all the others aside.
		sent = sendAll(t.Context(), sender, views...)
		for tag := len(views) - 1; tag >= 0; tag-- {
			target := backwards(views[tag])
			if err := receiver.ReceiveInto(t.Context(), uint64(tag), target); err != nil || !equal(target, views[tag]) {
				t.Errorf("view %d, %v, came changed (error %v)", tag, views[tag], err)
			}
		}
		must.ErrorIs(t, errors.Join(<-sent, sender.Close()), nil)
		if _, err := receiver.Receive(t.Context(), 0, nil); err != io.EOF || receiver.in.cost != 0 { //nolint:errorlint // it must be EOF itself
			t.Errorf("at the end: error %v, with a backlog of %d", err, receiver.in.cost)
		}
	})
}

func TestElementsLandInTheTarget(t *testing.T) {
	sender, receiver := pair(t, "tcp")
	for _, source := range []nd.View{counting(1024, 1024), must.Get(counting(1024, 1024).Transpose())} {
		target := shared(t, must.Get(nd.New(nd.Int32, 1024, 1024)))
		var before, after runtime.MemStats
		runtime.GC() // twice, to empty the pools
		runtime.GC()
		runtime.ReadMemStats(&before)
		sent := sendAll(t.Context(), sender, source)
		got := must.Get(receiver.Receive(t.Context(), 0, func(nd.DType, ...int) (nd.View, error) { return target, nil }))
		must.ErrorIs(t, <-sent, nil)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 64<<10 || got.View.Buffer().Space() != nd.Shared || !equal(got.View, source) {
			t.Errorf("got %v, at a cost of %d bytes", got.View, used)
		}
	}
}

func TestUnsuitableTargetsLeaveTheMessage(t *testing.T) {
	sender, receiver := pair(t, "tcp")
	want, gone := counting(2, 3), segment(t, 24)
	released := must.Get(gone.Buffer().View(nd.Int32, 2, 3))
	must.ErrorIs(t, gone.Close(), nil)
	must.ErrorIs(t, sender.Send(t.Context(), 0, released), nd.ErrReleased)
	must.ErrorIs(t, sender.Send(t.Context(), 0, nd.View{}), nd.ErrType)
	must.ErrorIs(t, <-sendAll(t.Context(), sender, want, want), nil)
	for _, tag := range []uint64{1, 0} { // one from the stream, one that was set aside
		for cause, target := range map[error]nd.View{
			nd.ErrShape: counting(3, 2), nd.ErrType: must.Get(nd.New(nd.Uint32, 2, 3)),
			nd.ErrReadOnly: counting(2, 3).ReadOnly(), nd.ErrReleased: released,
		} {
			must.ErrorIs(t, receiver.ReceiveInto(t.Context(), tag, target), cause)
			must.ErrorIs(t, second(receiver.Receive(t.Context(), tag, func(nd.DType, ...int) (nd.View, error) { return target, nil })), cause)
		}
		must.ErrorIs(t, second(receiver.Receive(t.Context(), tag, func(nd.DType, ...int) (nd.View, error) { return nd.View{}, os.ErrPermission })), os.ErrPermission)
		if !equal(must.Get(receiver.Receive(t.Context(), tag, nd.New)).View, want) {
			t.Error("the message changed")
		}
	}
}

func TestMaxMessage(t *testing.T) {
	sender, receiver := pair(t, "tcp", MaxMessage(400))
	sent := sendAll(t.Context(), sender, counting(101), counting(1<<20), counting(100))
	must.ErrorIs(t, receiver.ReceiveInto(t.Context(), 0, counting(101)), errs.ErrLimit)
	if !equal(must.Get(receiver.Receive(t.Context(), 2, nil)).View, counting(100)) {
		t.Error("a message at the limit changed")
	}
	must.ErrorIs(t, second(receiver.Receive(t.Context(), 1, nil)), ErrTooLarge)
	must.ErrorIs(t, <-sent, nil)
}

func TestBacklog(t *testing.T) {
	sender, receiver := pair(t, "tcp", Backlog(0))
	must.ErrorIs(t, <-sendAll(t.Context(), sender, counting(1), counting(2)), nil)
	must.ErrorIs(t, receiver.ReceiveInto(t.Context(), 0, counting(7)), nd.ErrShape) // reads the header
	if _, err := receiver.Receive(soon(t), 1, nil); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "Backlog") {
		t.Errorf("got error %v", err)
	}
	later := make(chan error)
	go func() { later <- receiver.ReceiveInto(t.Context(), 1, counting(2)) }()
	must.ErrorIs(t, errors.Join(receiver.ReceiveInto(t.Context(), 0, counting(1)), <-later), nil)
}

func TestConcurrentTagsKeepTheirOrder(t *testing.T) {
	for _, backlog := range []int{0, 20_000, 1 << 30} {
		a, b := pair(t, "unix", Backlog(backlog))
		var group sync.WaitGroup
		for tag := range uint64(8) {
			from, to := a, b
			if tag >= 6 {
				from, to = b, a
			}
			group.Go(func() {
				for n := range 100 {
					must.ErrorIs(t, from.Send(t.Context(), tag, counting(n, 10*int(tag))), nil)
				}
			})
			group.Go(func() {
				for n := range 100 {
					if got := must.Get(to.Receive(t.Context(), tag, nil)).View; !equal(got, counting(n, 10*int(tag))) {
						t.Errorf("message %d of tag %d is %v", n, tag, got)
					}
				}
			})
		}
		group.Wait()
	}
}

func TestCancellingAWaitLosesNothing(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, transport)
		first, last := encode(0, counting(50)), encode(1, counting(2))
		// Tag 1 is awaited before, inside and after the header of tag 0, and inside its elements.
		for _, piece := range [][]byte{nil, first[:9], first[9:35], first[35 : len(first)-200], first[len(first)-200:][:70]} {
			must.Get(sender.conn.Write(piece))
			must.ErrorIs(t, second(receiver.Receive(soon(t), 1, nil)), context.DeadlineExceeded)
		}
		must.Get(sender.conn.Write(append(first[len(first)-130:], last...)))
		for tag, want := range []nd.View{counting(50), counting(2)} {
			if !equal(must.Get(receiver.Receive(t.Context(), uint64(tag), nil)).View, want) {
				t.Errorf("message %d changed", tag)
			}
		}
	})
}

func TestCancelledSend(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, transport)
		ctx, cancel := context.WithCancel(t.Context())
		sent := sendAll(ctx, sender, must.Get(nd.New(nd.Int32, huge)))
		must.ErrorIs(t, receiver.ReceiveInto(t.Context(), 0, counting(1)), nd.ErrShape) // so it has begun
		cancel()
		must.ErrorIs(t, <-sent, context.Canceled)
		must.ErrorIs(t, sender.Send(t.Context(), 0, counting(1)), net.ErrClosed)
		got, err := receiver.Receive(t.Context(), 0, nil)
		if !errors.Is(err, io.ErrUnexpectedEOF) || got.View.Rank() != 0 {
			t.Errorf("got %v and error %v", got.View, err)
		}
	})
}

func TestCancelledReceive(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, transport)
		data := encode(0, counting(50))
		must.Get(sender.conn.Write(data[:len(data)-1]))
		ctx, cancel := context.WithCancel(t.Context())
		must.ErrorIs(t, second(receiver.Receive(ctx, 0, func(t nd.DType, shape ...int) (nd.View, error) {
			cancel()
			return nd.New(t, shape...)
		})), context.Canceled)
		must.ErrorIs(t, second(receiver.Receive(t.Context(), 0, nil)), net.ErrClosed)
		if sender.Send(t.Context(), 0, must.Get(nd.New(nd.Int32, huge))) == nil {
			t.Error("the sender did not notice")
		}
	})
}

func TestCloseEndsCalls(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		e, peer := pair(t, transport)
		sent, received := sendAll(t.Context(), e, must.Get(nd.New(nd.Int32, huge))), make(chan error)
		for tag := range uint64(2) {
			go func() { received <- second(e.Receive(t.Context(), tag, nil)) }()
		}
		must.ErrorIs(t, peer.ReceiveInto(t.Context(), 0, counting(1)), nd.ErrShape)
		must.ErrorIs(t, errors.Join(e.Close(), e.Close()), nil)
		for _, err := range []error{<-sent, <-received, <-received, e.Send(t.Context(), 0, counting(1))} {
			must.ErrorIs(t, err, net.ErrClosed)
		}
	})
}

// The system resets a socket that is closed with bytes unread, and drops what it had yet to send.
func TestClosingWithMessagesUnreadLosesNothingSent(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		if runtime.GOOS != "linux" && transport != "unix" {
			t.Skip("only Linux lingers")
		}
		sender, receiver := pair(t, transport)
		v := must.Get(nd.New(nd.Uint8, 128<<10))
		must.ErrorIs(t, receiver.Send(t.Context(), 1, must.Get(nd.New(nd.Uint8, 1))), nil)
		const count = 64
		closed := make(chan error, 1)
		go func() {
			var err error
			for range count {
				err = errors.Join(err, sender.Send(t.Context(), 0, v))
			}
			closed <- errors.Join(err, sender.Close())
		}()
		for i := range count {
			time.Sleep(time.Millisecond) // so that the sender's buffer stays full
			if transport != "unix" {
				_ = receiver.Send(t.Context(), 1, counting(1)) // fails once the sender is gone
			}
			if _, err := receiver.Receive(t.Context(), 0, nil); err != nil {
				t.Fatalf("message %d: %v", i, err)
			}
		}
		must.ErrorIs(t, <-closed, nil)
		must.ErrorIs(t, second(receiver.Receive(t.Context(), 0, nil)), io.EOF)
	})
}

func TestCloseDoesNotWaitForAnIdlePeer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lingers")
	}
	sender, receiver := pair(t, "tcp")
	must.ErrorIs(t, sender.conn.(*net.TCPConn).SetWriteBuffer(1<<20), nil)
	v := counting(64 << 10) // more than the peer's system takes unread
	must.ErrorIs(t, errors.Join(sender.Send(t.Context(), 0, v), sender.Close()), nil)
	_ = receiver.Send(t.Context(), 0, counting(1)) // fails if the sender is gone
	if !equal(must.Get(receiver.Receive(t.Context(), 0, nil)).View, v) {
		t.Error("the message changed")
	}
}

func TestListener(t *testing.T) {
	for address, want := range map[string]string{"": "127.0.0.1:", ":70": "127.0.0.1:70", "0.0.0.0:70": "0.0.0.0:70"} {
		if got := wire.WithHost("tcp", address); got != want {
			t.Errorf("%q means %q, want %q", address, got, want)
		}
	}
	l := listen(t, "tcp")
	if !l.Addr().(*net.TCPAddr).IP.IsLoopback() {
		t.Errorf("listening on %v", l.Addr())
	}
	must.ErrorIs(t, second(l.Accept(soon(t))), context.DeadlineExceeded)
	e := must.Get(dial("tcp", l.Addr().String()))
	must.ErrorIs(t, errors.Join(must.Get(l.Accept(t.Context())).Close(), e.Close()), nil)
	must.ErrorIs(t, second(Listen("udp", "")), net.UnknownNetworkError("udp"))
	must.ErrorIs(t, second(Listen("tcp", "", TLS(nil))), os.ErrInvalid)
	must.ErrorIs(t, second(Listen("tcp", "", Backlog(-1))), os.ErrInvalid)
}

func TestTLSChecksThePeer(t *testing.T) {
	l, received := listen(t, "tls"), make(chan error)
	go func() {
		e := must.Get(l.Accept(t.Context()))
		defer e.Close()
		received <- second(e.Receive(t.Context(), 0, nil))
	}()
	_, err := Dial(t.Context(), "tcp", l.Addr().String(), TLS(nil))
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		t.Errorf("dialling an unknown server gave %v", err)
	}
	if err := <-received; err == nil || errors.Is(err, io.EOF) {
		t.Errorf("the server saw %v", err)
	}
}

func BenchmarkMebibyte(b *testing.B) {
	sender, receiver := pair(b, "tcp")
	source, target := counting(1<<18), counting(1<<18)
	go func() {
		for sender.Send(b.Context(), 0, source) == nil {
		}
	}()
	b.SetBytes(1 << 20)
	for b.Loop() {
		must.ErrorIs(b, receiver.ReceiveInto(b.Context(), 0, target), nil)
	}
}
