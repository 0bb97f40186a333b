package ucx_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer/ucx"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucptest"
)

func init() { roles["send"] = sendOnce }

// sendOnce prints its process id, and sends a number of values.
func sendOnce(args []string) error {
	ctx := context.Background()
	e := must.Get(ucx.Dial(ctx, args[0], over(args[1]), ucx.Setting("RNDV_THRESH", args[2])))
	fmt.Println(os.Getpid())
	_ = e.Send(ctx, 0, counting(must.Get(strconv.Atoi(args[3])))) // the receiver judges
	_ = e.Close()
	return nil
}

func stop(pid int) {
	check(syscall.Kill(pid, syscall.SIGSTOP))
	for _, task := range must.Get(os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))) {
		for stat(must.Get(strconv.Atoi(task.Name())))[0] != "T" {
			time.Sleep(time.Millisecond)
		}
	}
}

// endsOnceBegun is a context that ends as soon as an endpoint has asked for a message's elements.
type endsOnceBegun struct {
	context.Context
	cancel func()
	begun  func() bool
}

func (c endsOnceBegun) Err() error {
	if c.begun() {
		c.cancel()
	}
	return c.Context.Err()
}

func TestAContextThatEndsWhileTheSenderIsStopped(t *testing.T) {
	ucptest.Need(t)
	for _, c := range []struct {
		name, transport, threshold string
		n                          int
		want                       error
	}{
		{"a pull is finished", "sm", "auto", large, nil},
		{"the least pull is finished", "sm", "auto", 64<<10 + 1, nil},
		{"no transport pulls", "mm", "auto", large, context.Canceled},
		{"tcp", "tcp", "auto", large, context.Canceled},
		{"the sender's settings forbid a pull", "sm", "inf", 16 * large, ucx.ErrDisconnected},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := listen(t, over(c.transport))
			p := testproc.Start(t, "send", l.Addr().String(), c.transport, c.threshold, strconv.Itoa(c.n))
			pid, e := must.Get(strconv.Atoi(p.Line())), closing(t, must.Get(l.Accept(t.Context())))
			target := zeros(c.n)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, err := e.Receive(endsOnceBegun{ctx, cancel, e.ReceivingLocked}, 0, func(nd.DType, ...int) (nd.View, error) {
				stop(pid)
				return target, nil
			})
			must.ErrorIs(t, err, c.want)
			must.ErrorIs(t, syscall.Kill(pid, syscall.SIGCONT), nil)
			if errors.Is(err, context.Canceled) {
				p.Wait()
				wantEqual(t, target, zeros(c.n))
				err = e.ReceiveInto(t.Context(), 0, target)
				must.ErrorIs(t, err, nil)
			} else {
				p.Wait()
			}
			if err == nil {
				wantEqual(t, target, counting(c.n))
			}
		})
	}
}

// eachPlainPeer runs a test with a peer in C that takes some steps. Each way names its transport and its mode.
func eachPlainPeer(t *testing.T, steps, ways []string, test func(*testing.T, peer, *ucx.Endpoint)) {
	program := ucptest.Compile(t, "testdata/peer.c")
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			words := strings.Fields(way)
			opts := []ucx.Option{over(words[0])}
			if len(words) > 2 {
				opts = append(opts, ucx.Bare())
			}
			l := listen(t, opts...)
			_, port, _ := net.SplitHostPort(l.Addr().String())
			p := startPeer(t, "env", words[0], append([]string{"UCX_MM_ERROR_HANDLING=y", "UCX_CMA_MEMORY_INVALIDATE=y", program, "dial", port, words[1]}, steps...)...)
			e := must.Get(l.Accept(t.Context()))
			defer e.Close()
			test(t, p, e)
		})
	}
}

func TestAPlainPeerGetsNoReusedMemory(t *testing.T) {
	const n = large / 2
	eachPlainPeer(t, []string{step("take", 0, n)}, []string{"sm none", "sm none bare", "sm peer", "mm none", "tcp none"}, func(t *testing.T, p peer, e *ucx.Endpoint) {
		v := counting(n)
		ctx, cancel := context.WithCancel(t.Context())
		sent := sendAll(ctx, e, v)
		p.line()
		stop(p.Process.Pid)
		cancel()
		must.ErrorIs(t, <-sent, context.Canceled)
		clear(must.Get(v.Bytes()))
		must.Get(io.WriteString(p.in, "\n"))
		must.ErrorIs(t, syscall.Kill(p.Process.Pid, syscall.SIGCONT), nil)
		if got := p.line(); got != "right" && got != "failed" {
			t.Errorf("the peer's values are %s", got)
		}
		must.ErrorIs(t, p.Wait(), nil)
	})
}

func TestACopyIsKeptUntilAPlainPeerNoticesTheEnd(t *testing.T) {
	eachPlainPeer(t, []string{step("take", 0, large)}, []string{"sm none"}, func(t *testing.T, p peer, e *ucx.Endpoint) {
		ctx, cancel := context.WithCancel(t.Context())
		sent := sendAll(ctx, e, counting(large))
		p.line()
		staged := e.Exposed()
		cancel()
		must.ErrorIs(t, <-sent, context.Canceled)
		freed := func() bool {
			time.Sleep(150 * time.Millisecond)
			runtime.GC()
			return staged.Value() == nil
		}
		for range 3 {
			if freed() {
				t.Fatal("the copy is gone while the peer can read it")
			}
		}
		p.kill()
		for tries := 0; !freed(); tries++ {
			if tries == 100 {
				t.Fatal("the copy outlives the peer")
			}
		}
	})
}

func TestEndingWhileAPlainPeerStandsStillInsideAMessage(t *testing.T) {
	for _, ctx := range contexts(t) {
		eachPlainPeer(t, []string{step("echo", 1, 0), step("offer", 0, large), "close"}, []string{"mm none"}, func(t *testing.T, p peer, e *ucx.Endpoint) {
			must.ErrorIs(t, e.Send(t.Context(), 1, zeros(0)), nil) // which needs the peer to finish connecting
			p.line()
			target, begun := zeros(large), make(chan struct{})
			received := background(func() error {
				return second(e.Receive(ctx, 0, func(nd.DType, ...int) (nd.View, error) {
					close(begun)
					return target.Buffer().View(nd.Uint8, 4*large)
				}))
			})
			<-begun
			must.ErrorIs(t, e.Send(duringSend(t, e), 0, zeros(large)), context.Canceled)
			must.ErrorIs(t, <-received, ucx.ErrDisconnected)
			must.Get(io.WriteString(p.in, "\n"))
			_ = p.Wait() // its send may fail
			wantEqual(t, target, zeros(large))
		})
	}
}

// The end that lists the sends which were given up does not fit in a full queue.
func TestAStoppedReceiverWithAFullQueueGetsNoReusedMemory(t *testing.T) {
	ucptest.Need(t)
	l := listen(t, over("sm"))
	p := testproc.Start(t, "receive", l.Addr().String(), "sm", "131072")
	pid, e := must.Get(strconv.Atoi(p.Line())), must.Get(l.Accept(t.Context()))
	defer e.Close()
	must.ErrorIs(t, e.Send(t.Context(), 1, counting(large)), nil)
	stop(pid)
	v := counting(131072)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	var sends sync.WaitGroup
	for range 300 {
		sends.Go(func() { _ = e.Send(ctx, 0, v) })
	}
	sends.Wait()
	clear(must.Get(v.Bytes()))
	must.ErrorIs(t, syscall.Kill(pid, syscall.SIGCONT), nil)
	if got := p.Line(); !strings.Contains(got, ucx.ErrDisconnected.Error()) {
		t.Errorf("got %s", got)
	}
	p.Wait()
}
