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
	segment := must(shm.New(4 * large))
	t.Cleanup(func() { wantError(t, segment.Close(), nil) })
	shared := must(segment.Buffer().View(nd.Int32, large))
	wantError(t, nd.Copy(shared, counting(large)), nil)
	words := must(nd.ViewOf([]string{"", "température", "a\x00b", strings.Repeat("long", 50_000), "e", "f"}, 2, 3))
	return []nd.View{
		counting(), counting(0), counting(3, 0, 2), counting(2, 3), counting(5000), counting(large), shared,
		must(nd.ViewOf([]padded{{1, 2}, {3, 4}}, 2)), must(counting(4, 5, 6).Transpose()), must(counting(3).Broadcast(2, 3)),
		must(counting(2, 600, 1000).Slice(nd.Select(nd.All().Step(-1), nd.From(1)))),
		words, must(words.Transpose()), must(nd.New(nd.String, 0, 2)), must(nd.ViewOf([][]byte{{1, 2}, nil, {3}}, 3)),
	}
}

func TestEveryKindOfView(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		views := everyKindOfView(t)
		sender, receiver := pair(t, over(transport))
		for _, ctx := range contexts(t) {
			sent := sendAll(ctx, sender, views...)
			for tag, want := range views {
				wantEqual(t, must(receiver.Receive(ctx, uint64(tag), nil)).View, want)
			}
			wantError(t, <-sent, nil)
		}
		// Asking for the last one first sets the others aside.
		for _, opts := range [][]ucx.Option{{over(transport)}, {over(transport), ucx.Bare()}} {
			sender, receiver := pair(t, opts...)
			sent := sendAll(t.Context(), sender, views...)
			for tag := len(views) - 1; tag >= 0; tag-- {
				target := must(must(nd.New(views[tag].DType(), reversed(views[tag].Shape())...)).Transpose())
				wantError(t, receiver.ReceiveInto(t.Context(), uint64(tag), target), nil)
				wantEqual(t, target, views[tag])
			}
			wantError(t, <-sent, nil)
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
				wantError(t, nd.Copy(source, counting(2, n/2)), nil)
				sent := sendAll(ctx, sender, source)
				wantError(t, errors.Join(receiver.ReceiveInto(ctx, 0, target), <-sent), nil)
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
		wantError(t, receiver.ReceiveInto(ctx, 0, zeros(large)), nd.ErrShape)
		wantError(t, receiver.ReceiveInto(ctx, 0, must(nd.New(nd.Float32, 2, large/2))), nd.ErrType)
		wantError(t, receiver.ReceiveInto(ctx, 0, zeros(2, large/2).ReadOnly()), nd.ErrReadOnly)
		wantError(t, second(receiver.Receive(ctx, 0, func(nd.DType, ...int) (nd.View, error) { return nd.View{}, io.ErrShortBuffer })), io.ErrShortBuffer)
		wantEqual(t, must(receiver.Receive(ctx, 0, nil)).View, counting(2, large/2))
		wantError(t, <-sent, nil)
		wantError(t, sender.Send(ctx, ucx.ControlTag, counting()), os.ErrInvalid)
		wantError(t, receiver.ReceiveInto(ctx, ucx.ControlTag, counting()), os.ErrInvalid)
	})
}

func TestLimits(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport), ucx.MaxMessage(4*large-1), ucx.Backlog(0))
		sent := sendAll(t.Context(), sender, counting(large), counting(large-1), counting(3))
		wantError(t, second(receiver.Receive(t.Context(), 0, nil)), transfer.ErrTooLarge)
		wantError(t, second(receiver.Receive(soon(t), 2, nil)), context.DeadlineExceeded)
		wantEqual(t, must(receiver.Receive(t.Context(), 1, nil)).View, counting(large-1))
		wantEqual(t, must(receiver.Receive(t.Context(), 2, nil)).View, counting(3))
		wantError(t, <-sent, nil)
	})
}

func TestFaultyControlMessages(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport))
		h := wire.Describe(counting(3))
		header := must(h.Append(nil, new(wire.NamedType)))
		wantError(t, errors.Join(sender.SendRaw(ucx.ControlTag, header), sender.SendRaw(ucx.ControlTag, nil), sender.SendRaw(0, make([]byte, 8))), nil)
		wantError(t, receiver.ReceiveInto(t.Context(), 0, zeros(3)), transfer.ErrProtocol)
		wantError(t, errors.Join(sender.Send(t.Context(), 0, counting(3)), sender.SendRaw(ucx.ControlTag, header[1:])), nil)
		wantError(t, receiver.ReceiveInto(t.Context(), 1, zeros(3)), transfer.ErrProtocol)
		wantEqual(t, must(receiver.Receive(t.Context(), 0, nil)).View, counting(3))
	})
}

func TestAMessageThatWasGivenUpIsRefused(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport), ucx.Bare())
		wantError(t, <-sendAll(t.Context(), sender, counting(3), counting(3)), nil)
		wantError(t, sender.SendRaw(ucx.ControlTag, []byte("GZTE\x01\x00\x00\x00\x00\x00\x00\x00")), nil)
		wantError(t, receiver.ReceiveInto(t.Context(), 2, zeros(3)), ucx.ErrDisconnected)
		wantError(t, receiver.ReceiveInto(t.Context(), 1, zeros(3)), ucx.ErrDisconnected)
		wantError(t, receiver.ReceiveInto(t.Context(), 0, zeros(3)), nil)
	})
}

func TestAPeerThatIsNotUCX(t *testing.T) {
	ucptest.Need(t)
	silent := must(transfer.Listen("tcp", ""))
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	wantError(t, second(ucx.Dial(ctx, silent.Addr().String())), context.DeadlineExceeded)

	l := listen(t)
	stranger := must(transfer.Dial(t.Context(), "tcp", l.Addr().String()))
	wantError(t, errors.Join(stranger.Send(t.Context(), 0, counting(3)), stranger.Close()), nil)
	sender := closing(t, must(ucx.Dial(t.Context(), l.Addr().String())))
	wantError(t, sender.Send(t.Context(), 0, counting(3)), nil)
	wantEqual(t, must(closing(t, must(l.Accept(t.Context()))).Receive(t.Context(), 0, nil)).View, counting(3))
}

func TestAddressesAndSettings(t *testing.T) {
	ucptest.Need(t)
	l := listen(t)
	if at := l.Addr().(*net.TCPAddr); !at.IP.IsLoopback() || at.Port == 0 {
		t.Errorf("an empty address became %v", at)
	}
	wantError(t, second(ucx.Listen(l.Addr().String())), syscall.EADDRINUSE)
	wantError(t, second(ucx.Listen("[::1]:0")), errors.ErrUnsupported)
	wantError(t, second(l.Accept(soon(t))), context.DeadlineExceeded)
	_, port, _ := net.SplitHostPort(l.Addr().String())
	unaccepted := closing(t, must(ucx.Dial(t.Context(), "localhost:"+port)))
	wantError(t, l.Close(), nil)
	wantError(t, second(l.Accept(t.Context())), net.ErrClosed)
	wantError(t, second(unaccepted.Receive(t.Context(), 0, nil)), ucx.ErrDisconnected)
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
					wantError(t, from.Send(ctx, tag, counting(1<<i%300_000)), nil)
				}
			})
			calls.Go(func() {
				for i := range 20 {
					wantEqual(t, must(to.Receive(ctx, tag, nil)).View, counting(1<<i%300_000))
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
			e := must(l.Accept(t.Context()))
			return errors.Join(e.Send(t.Context(), 0, v), e.Close())
		})
		e := must(ucx.Dial(t.Context(), l.Addr().String()))
		wantError(t, errors.Join(e.ReceiveInto(t.Context(), 0, zeros(large)), e.Close(), <-sent), nil)
	}
}
