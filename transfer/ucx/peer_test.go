package ucx_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer/ucx"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucptest"
)

// peer is a run of testdata/peer.c.
type peer struct {
	*exec.Cmd
	in  io.Writer
	out *bufio.Reader
}

func startPeer(t *testing.T, program, transport string, args ...string) peer {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "UCX_TLS="+transport+",tcp", "UCX_LOG_FILE=stderr", "UCX_WARN_UNUSED_ENV_VARS=n")
	cmd.Stderr = t.Output()
	p := peer{cmd, must.Get(cmd.StdinPipe()), bufio.NewReader(must.Get(cmd.StdoutPipe()))}
	must.ErrorIs(t, cmd.Start(), nil)
	t.Cleanup(p.kill)
	return p
}

func (p peer) line() string { return strings.TrimSpace(must.Get(p.out.ReadString('\n'))) }

func (p peer) kill() { _, _ = p.Process.Kill(), p.Wait() }

// dialledBy starts a peer that dials, with a mode of handling failures and steps.
func dialledBy(t *testing.T, program, transport, mode string, steps ...string) (peer, *ucx.Endpoint) {
	l := listen(t, over(transport))
	_, port, _ := net.SplitHostPort(l.Addr().String())
	p := startPeer(t, program, transport, append([]string{"dial", port, mode}, steps...)...)
	return p, closing(t, must.Get(l.Accept(t.Context())))
}

func step(name string, tag uint64, n int) string { return fmt.Sprintf("%s:%d:%d", name, tag, n) }

func TestAPeerInC(t *testing.T) {
	program := ucptest.Compile(t, "testdata/peer.c")
	const highTag = 1<<64 - 2
	exchange := func(t *testing.T, e *ucx.Endpoint, p peer) {
		ctx := context.Background()
		for _, n := range []int{6, large} {
			for _, wrong := range []int{n - 1, n + 1, 0} {
				target := zeros(wrong)
				must.ErrorIs(t, e.ReceiveInto(ctx, 1, target), nd.ErrShape)
				wantEqual(t, target, zeros(wrong))
			}
			target := zeros(2, n/2)
			must.ErrorIs(t, e.ReceiveInto(ctx, 1, target), nil)
			wantEqual(t, target, counting(2, n/2))

			turned := must.Get(target.Transpose())
			must.ErrorIs(t, e.Send(ctx, highTag, turned), nil)
			inOrder := must.Get(nd.ViewOf(must.Get(must.Get(turned.Clone()).Bytes()), 4*n))
			wantEqual(t, must.Get(e.Receive(ctx, highTag+1, nil)).View, inOrder)
		}
		must.ErrorIs(t, e.Send(ctx, 2, zeros(0)), nil)
		must.ErrorIs(t, e.ReceiveInto(ctx, 3, zeros(0)), nil)
		must.ErrorIs(t, second(e.Receive(ctx, 1, nil)), ucx.ErrDisconnected)
		must.ErrorIs(t, p.Wait(), nil)
	}
	steps := func(echo string) []string {
		return []string{step("send", 1, 6), step(echo, highTag, 24), step("send", 1, large), step(echo, highTag, 4*large), step(echo, 2, 0), "close"}
	}
	eachTransport(t, func(t *testing.T, transport string) {
		for _, mode := range []string{"peer", "none"} {
			t.Run("dials with mode "+mode, func(t *testing.T) {
				p, e := dialledBy(t, program, transport, mode, steps("echo")...)
				exchange(t, e, p)
			})
			t.Run("is killed with mode "+mode, func(t *testing.T) {
				t.Setenv("UCX_MM_ERROR_HANDLING", "y")
				for _, ctx := range contexts(t) {
					p, e := dialledBy(t, program, transport, mode, step("send", 1, 3), step("offer", 1, large))
					p.line()
					must.ErrorIs(t, e.ReceiveInto(ctx, 1, zeros(3)), nil)
					calls := []<-chan error{sendAll(ctx, e, zeros(large)), background(func() error { return second(e.Receive(ctx, 2, nil)) })}
					calls = append(calls, background(func() error {
						return repeat(func() error { return killAndReceive(ctx, e, p) })
					}))
					for _, call := range calls {
						must.ErrorIs(t, <-call, ucx.ErrDisconnected)
					}
				}
			})
		}
		t.Run("dials with shared memory in mode peer", func(t *testing.T) {
			t.Setenv("UCX_MM_ERROR_HANDLING", "y")
			p, e := dialledBy(t, program, transport, "peer", steps("echo")...)
			exchange(t, e, p)
		})
		t.Run("listens and matches any tag", func(t *testing.T) {
			p := startPeer(t, program, transport, append([]string{"listen", "0", "peer"}, steps("any")...)...)
			exchange(t, closing(t, must.Get(ucx.Dial(t.Context(), ":"+p.line(), over(transport), ucx.Bare()))), p)
		})
	})
	t.Run("stands still inside a message", func(t *testing.T) {
		// Over TCP the elements come only while their sender runs.
		p, e := dialledBy(t, program, "tcp", "peer", step("offer", 1, large), "close")
		p.line()
		target := zeros(large)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		must.ErrorIs(t, second(e.Receive(ctx, 1, func(t nd.DType, shape ...int) (nd.View, error) {
			cancel()
			return target.Buffer().View(t, shape...)
		})), context.Canceled)
		must.Get(io.WriteString(p.in, "\n"))
		must.ErrorIs(t, p.Wait(), nil)
		wantEqual(t, target, zeros(large))
		must.ErrorIs(t, e.ReceiveInto(t.Context(), 1, target), nil)
		wantEqual(t, target, counting(large))
	})
}

// killAndReceive kills the peer once its large message has begun. That may still come whole, if it was set aside.
func killAndReceive(ctx context.Context, e *ucx.Endpoint, p peer) error {
	m, err := e.Receive(ctx, 1, func(t nd.DType, shape ...int) (nd.View, error) {
		p.kill()
		return nd.New(t, shape...)
	})
	if err == nil && !equal(m.View, must.Get(nd.ViewOf(must.Get(counting(large).Bytes()), 4*large))) {
		return errors.New("the values are wrong")
	}
	return err
}

func TestAPeerInPython(t *testing.T) {
	library := os.Getenv(ucp.LibraryVariable)
	if library == "" {
		t.Skip("both ends need one version of UCX, and a recent one: set " + ucp.LibraryVariable)
	}
	python := testenv.Python(t, "ucxx")
	t.Setenv("RAPIDS_LIBUCX_PREFER_SYSTEM_LIBRARY", "true")
	t.Setenv("LD_LIBRARY_PATH", filepath.Dir(library))
	eachTransport(t, func(t *testing.T, transport string) {
		l := listen(t, over(transport), ucx.Bare())
		_, port, _ := net.SplitHostPort(l.Addr().String())
		p := startPeer(t, python, transport, "-B", "testdata/peer.py", port)
		e, v := closing(t, must.Get(l.Accept(t.Context()))), zeros(500, 1000)
		must.ErrorIs(t, e.ReceiveInto(t.Context(), 1, v), nil)
		wantEqual(t, v, counting(500, 1000))
		must.ErrorIs(t, e.Send(t.Context(), 2, must.Get(v.Transpose())), nil)
		must.ErrorIs(t, errors.Join(e.ReceiveInto(t.Context(), 3, zeros(1)), p.Wait()), nil)
	})
}
