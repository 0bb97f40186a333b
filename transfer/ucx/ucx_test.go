package ucx_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/cudatest"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/shm"
	"github.com/gozarr/zarr/transfer"
	"github.com/gozarr/zarr/transfer/internal/wire"
	"github.com/gozarr/zarr/transfer/ucx"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucptest"
)

// One interface serves both kinds of endpoint.
var _ = []interface {
	Send(context.Context, uint64, nd.View) error
	Receive(context.Context, uint64, transfer.Allocator) (transfer.Message, error)
	ReceiveInto(context.Context, uint64, nd.View) error
	Close() error
}{(*ucx.Endpoint)(nil), (*transfer.Endpoint)(nil)}

func everyKindOfView(t *testing.T) []nd.View {
	type padded struct {
		Flag  uint8
		Value float64
	}
	segment := must.Get(shm.New(4 * large))
	t.Cleanup(func() { must.ErrorIs(t, segment.Close(), nil) })
	shared := must.Get(segment.Buffer().View(nd.Int32, large))
	must.ErrorIs(t, nd.Copy(shared, counting(large)), nil)
	words := must.Get(nd.ViewOf([]string{"", "température", "a\x00b", strings.Repeat("long", 50_000), "e", "f"}, 2, 3))
	return []nd.View{
		counting(), counting(0), counting(3, 0, 2), counting(2, 3), counting(5000), counting(large), shared,
		must.Get(nd.ViewOf([]padded{{1, 2}, {3, 4}}, 2)), must.Get(counting(4, 5, 6).Transpose()), must.Get(counting(3).Broadcast(2, 3)),
		must.Get(counting(2, 600, 1000).Slice(nd.Select(nd.All().Step(-1), nd.From(1)))),
		words, must.Get(words.Transpose()), must.Get(nd.New(nd.String, 0, 2)), must.Get(nd.ViewOf([][]byte{{1, 2}, nil, {3}}, 3)),
	}
}

func TestEveryKindOfView(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		views := everyKindOfView(t)
		sender, receiver := pair(t, over(transport))
		for _, ctx := range contexts(t) {
			sent := sendAll(ctx, sender, views...)
			for tag, want := range views {
				wantEqual(t, must.Get(receiver.Receive(ctx, uint64(tag), nil)).View, want)
			}
			must.ErrorIs(t, <-sent, nil)
		}
		// Asking for the last one first sets the others aside.
		for _, opts := range [][]ucx.Option{{over(transport)}, {over(transport), ucx.Bare()}} {
			sender, receiver := pair(t, opts...)
			sent := sendAll(t.Context(), sender, views...)
			for tag := len(views) - 1; tag >= 0; tag-- {
				target := must.Get(must.Get(nd.New(views[tag].DType(), reversed(views[tag].Shape())...)).Transpose())
				must.ErrorIs(t, receiver.ReceiveInto(t.Context(), uint64(tag), target), nil)
				wantEqual(t, target, views[tag])
			}
			must.ErrorIs(t, <-sent, nil)
		}
	})
}

func reversed(shape []int) (out []int) {
	for i := range shape {
		out = append(out, shape[len(shape)-1-i])
	}
	return out
}

// The host cannot touch the stand-in driver's device memory, so a device pointer in UCX's hands would fault.
func TestDeviceViews(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport))
		gpu := cudatest.Open(t, 0)
		for _, ctx := range contexts(t) {
			for _, n := range []int{6, large} {
				source, target := cudatest.New(t, gpu, nd.Int32, 2, n/2), cudatest.New(t, gpu, nd.Int32, 2, n/2)
				must.ErrorIs(t, nd.Copy(source, counting(2, n/2)), nil)
				sent := sendAll(ctx, sender, source)
				must.ErrorIs(t, errors.Join(receiver.ReceiveInto(ctx, 0, target), <-sent), nil)
				wantEqual(t, target, counting(2, n/2))
			}
		}
	})
}

func TestAnUnsuitableTargetLeavesTheMessage(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport))
		ctx := context.Background()
		sent := sendAll(ctx, sender, counting(2, large/2))
		must.ErrorIs(t, receiver.ReceiveInto(ctx, 0, zeros(large)), nd.ErrShape)
		must.ErrorIs(t, receiver.ReceiveInto(ctx, 0, must.Get(nd.New(nd.Float32, 2, large/2))), nd.ErrType)
		must.ErrorIs(t, receiver.ReceiveInto(ctx, 0, zeros(2, large/2).ReadOnly()), nd.ErrReadOnly)
		must.ErrorIs(t, second(receiver.Receive(ctx, 0, func(nd.DType, ...int) (nd.View, error) { return nd.View{}, io.ErrShortBuffer })), io.ErrShortBuffer)
		wantEqual(t, must.Get(receiver.Receive(ctx, 0, nil)).View, counting(2, large/2))
		must.ErrorIs(t, <-sent, nil)
		must.ErrorIs(t, sender.Send(ctx, ucx.ControlTag, counting()), os.ErrInvalid)
		must.ErrorIs(t, receiver.ReceiveInto(ctx, ucx.ControlTag, counting()), os.ErrInvalid)
	})
}

func TestLimits(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport), ucx.MaxMessage(4*large-1), ucx.Backlog(0))
		sent := sendAll(t.Context(), sender, counting(large), counting(large-1), counting(3))
		must.ErrorIs(t, second(receiver.Receive(t.Context(), 0, nil)), transfer.ErrTooLarge)
		must.ErrorIs(t, second(receiver.Receive(soon(t), 2, nil)), context.DeadlineExceeded)
		wantEqual(t, must.Get(receiver.Receive(t.Context(), 1, nil)).View, counting(large-1))
		wantEqual(t, must.Get(receiver.Receive(t.Context(), 2, nil)).View, counting(3))
		must.ErrorIs(t, <-sent, nil)
	})
}

func TestFaultyControlMessages(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport))
		h := wire.Describe(counting(3))
		header := must.Get(h.Append(nil, new(wire.NamedType)))
		must.ErrorIs(t, errors.Join(sender.SendRaw(ucx.ControlTag, header), sender.SendRaw(ucx.ControlTag, nil), sender.SendRaw(0, make([]byte, 8))), nil)
		must.ErrorIs(t, receiver.ReceiveInto(t.Context(), 0, zeros(3)), transfer.ErrProtocol)
		must.ErrorIs(t, errors.Join(sender.Send(t.Context(), 0, counting(3)), sender.SendRaw(ucx.ControlTag, header[1:])), nil)
		must.ErrorIs(t, receiver.ReceiveInto(t.Context(), 1, zeros(3)), transfer.ErrProtocol)
		wantEqual(t, must.Get(receiver.Receive(t.Context(), 0, nil)).View, counting(3))
	})
}

func TestAMessageThatWasGivenUpIsRefused(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport), ucx.Bare())
		must.ErrorIs(t, <-sendAll(t.Context(), sender, counting(3), counting(3)), nil)
		must.ErrorIs(t, sender.SendRaw(ucx.ControlTag, []byte("GZTE\x01\x00\x00\x00\x00\x00\x00\x00")), nil)
		must.ErrorIs(t, receiver.ReceiveInto(t.Context(), 2, zeros(3)), ucx.ErrDisconnected)
		must.ErrorIs(t, receiver.ReceiveInto(t.Context(), 1, zeros(3)), ucx.ErrDisconnected)
		must.ErrorIs(t, receiver.ReceiveInto(t.Context(), 0, zeros(3)), nil)
	})
}

func TestAPeerThatIsNotUCX(t *testing.T) {
	ucptest.Need(t)
	silent := must.Get(transfer.Listen("tcp", ""))
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	must.ErrorIs(t, second(ucx.Dial(ctx, silent.Addr().String())), context.DeadlineExceeded)

	l := listen(t)
	stranger := must.Get(transfer.Dial(t.Context(), "tcp", l.Addr().String()))
	must.ErrorIs(t, errors.Join(stranger.Send(t.Context(), 0, counting(3)), stranger.Close()), nil)
	sender := closing(t, must.Get(ucx.Dial(t.Context(), l.Addr().String())))
	must.ErrorIs(t, sender.Send(t.Context(), 0, counting(3)), nil)
	wantEqual(t, must.Get(closing(t, must.Get(l.Accept(t.Context()))).Receive(t.Context(), 0, nil)).View, counting(3))
}

func TestAddressesAndSettings(t *testing.T) {
	ucptest.Need(t)
	l := listen(t)
	if at := l.Addr().(*net.TCPAddr); !at.IP.IsLoopback() || at.Port == 0 {
		t.Errorf("an empty address became %v", at)
	}
	must.ErrorIs(t, second(ucx.Listen(l.Addr().String())), syscall.EADDRINUSE)
	must.ErrorIs(t, second(ucx.Listen("[::1]:0")), errors.ErrUnsupported)
	must.ErrorIs(t, second(l.Accept(soon(t))), context.DeadlineExceeded)
	_, port, _ := net.SplitHostPort(l.Addr().String())
	unaccepted := closing(t, must.Get(ucx.Dial(t.Context(), "localhost:"+port)))
	must.ErrorIs(t, l.Close(), nil)
	must.ErrorIs(t, second(l.Accept(t.Context())), net.ErrClosed)
	must.ErrorIs(t, second(unaccepted.Receive(t.Context(), 0, nil)), ucx.ErrDisconnected)
	for name, err := range map[string]error{
		"a closed listener":   second(ucx.Dial(t.Context(), ":"+port)),
		"a bad port":          second(ucx.Listen(":70000")),
		"a negative limit":    second(ucx.Listen("", ucx.Backlog(-1))),
		"a senseless setting": second(ucx.Listen("", ucx.Setting("UCX_RNDV_SCHEME", "\x00"))),
	} {
		if err == nil {
			t.Errorf("%s gave no error", name)
		}
	}
}

func TestManyCallsAtOnce(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		a, b := pair(t, over(transport))
		var calls sync.WaitGroup
		for tag := range uint64(8) {
			from, to, ctx := a, b, contexts(t)[tag/2%2]
			if tag%2 == 1 {
				from, to = b, a
			}
			calls.Go(func() {
				for i := range 20 {
					must.ErrorIs(t, from.Send(ctx, tag, counting(1<<i%300_000)), nil)
				}
			})
			calls.Go(func() {
				for i := range 20 {
					wantEqual(t, must.Get(to.Receive(ctx, tag, nil)).View, counting(1<<i%300_000))
				}
			})
		}
		calls.Wait()
	})
}

// Accept returns while UCX is still choosing its transports.
func TestALargeSendRightAfterAccept(t *testing.T) {
	ucptest.Need(t)
	l, v := listen(t), zeros(large)
	for range 5 {
		sent := background(func() error {
			e := must.Get(l.Accept(t.Context()))
			return errors.Join(e.Send(t.Context(), 0, v), e.Close())
		})
		e := must.Get(ucx.Dial(t.Context(), l.Addr().String()))
		must.ErrorIs(t, errors.Join(e.ReceiveInto(t.Context(), 0, zeros(large)), e.Close(), <-sent), nil)
	}
}
