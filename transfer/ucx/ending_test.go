package ucx_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer/ucx"
)

func TestMessagesOutliveTheirSender(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport))
		const count = 2000
		for i := range count {
			must.ErrorIs(t, sender.Send(t.Context(), 0, counting(i%100)), nil)
		}
		must.ErrorIs(t, sender.Close(), nil)
		if err := second(receiver.Receive(t.Context(), 1, nil)); err != io.EOF { //nolint:errorlint // it must be bare
			t.Errorf("got error %v", err)
		}
		for i := range count {
			wantEqual(t, must.Get(receiver.Receive(t.Context(), 0, nil)).View, counting(i%100))
		}
		must.ErrorIs(t, second(receiver.Receive(t.Context(), 0, nil)), io.EOF)
		must.ErrorIs(t, receiver.Send(t.Context(), 0, counting()), ucx.ErrDisconnected)
		must.ErrorIs(t, sender.Send(t.Context(), 0, counting()), net.ErrClosed)
		must.ErrorIs(t, second(sender.Receive(t.Context(), 0, nil)), net.ErrClosed)
	})
}

func TestASendSucceedsThoughItsReceiverClosesAtOnce(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		for range 3 {
			sender, receiver := pair(t, over(transport))
			sent := sendAll(t.Context(), sender, zeros(large))
			must.ErrorIs(t, errors.Join(receiver.ReceiveInto(t.Context(), 0, zeros(large)), receiver.Close(), <-sent), nil)
		}
	})
}

// Without cross-memory attach, a send is over while its last pieces are still in the receiver's queue.
func TestAReceiveSucceedsThoughItsSenderClosesAtOnce(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		for range 3 {
			sender, receiver := pair(t, over(strings.Replace(transport, "sm", "mm", 1)))
			sent := background(func() error { return errors.Join(sender.Send(t.Context(), 0, zeros(large)), sender.Close()) })
			must.ErrorIs(t, errors.Join(receiver.ReceiveInto(t.Context(), 0, zeros(large)), <-sent), nil)
		}
	})
}

func TestCancelledReceivesLoseNothing(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport))
		want, blank := counting(large), zeros(large)
		for range 3 {
			target := zeros(large)
			must.ErrorIs(t, receiver.ReceiveInto(soon(t), 0, target), context.DeadlineExceeded)
			sent := sendAll(t.Context(), sender, want)
			// The deadlines fall before, in and after the elements.
			for wait := time.Microsecond; ; wait *= 3 {
				ctx, cancel := context.WithTimeout(t.Context(), wait)
				err := receiver.ReceiveInto(ctx, 0, target)
				cancel()
				if !errors.Is(err, context.DeadlineExceeded) {
					must.ErrorIs(t, errors.Join(err, <-sent), nil)
					break
				}
				wantEqual(t, target, blank)
			}
			wantEqual(t, target, want)
		}
	})
}

func TestACancelledSendEndsTheConnection(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		sender, receiver := pair(t, over(transport))
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		must.ErrorIs(t, sender.Send(ended, 0, counting()), context.Canceled)
		must.ErrorIs(t, sender.Send(t.Context(), 0, counting(3)), nil)
		must.ErrorIs(t, sender.Send(duringSend(t, sender), 0, counting(large)), context.Canceled)
		must.ErrorIs(t, sender.Send(t.Context(), 0, counting()), net.ErrClosed)
		wantEqual(t, must.Get(receiver.Receive(t.Context(), 0, nil)).View, counting(3))
		for range 2 {
			must.ErrorIs(t, second(receiver.Receive(t.Context(), 0, nil)), ucx.ErrDisconnected)
		}
	})
}

func TestCloseWithCallsInFlight(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		ctx := context.Background()
		for round := range 6 {
			near, far := pair(t, over(transport), ucx.Backlog(0))
			want := counting(large / 4)
			var nearCalls, farCalls []<-chan error
			for _, e := range []*ucx.Endpoint{near, far} {
				calls := []<-chan error{
					background(func() error { return e.Send(ctx, 1, want) }),
					background(func() error { return second(e.Receive(ctx, 2, nil)) }),
					background(func() error { return repeat(func() error { return e.Send(ctx, 3, want) }) }),
					background(func() error {
						return repeat(func() error { return receiveEqual(contexts(t)[round%2], e, 3, want) })
					}),
				}
				nearCalls, farCalls = farCalls, calls
			}
			time.Sleep(time.Duration(round) * time.Millisecond)
			again := background(near.Close)
			must.ErrorIs(t, errors.Join(near.Close(), <-again), nil)
			for _, call := range nearCalls {
				must.ErrorIs(t, <-call, net.ErrClosed)
			}
			for _, call := range farCalls {
				if err := <-call; !errors.Is(err, io.EOF) {
					must.ErrorIs(t, err, ucx.ErrDisconnected)
				}
			}
		}
	})
}

func repeat(run func() error) (err error) {
	for err == nil {
		err = run()
	}
	return err
}

func receiveEqual(ctx context.Context, e *ucx.Endpoint, tag uint64, want nd.View) error {
	m, err := e.Receive(ctx, tag, nil)
	if err == nil && !equal(m.View, want) {
		return errors.New("the values are wrong")
	}
	return err
}
