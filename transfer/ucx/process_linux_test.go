package ucx_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/transfer/ucx"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucptest"
)

func init() {
	roles["example"] = func([]string) error { Example(); return nil }
	roles["listen"] = listenOnce
	roles["runtime"] = useTheRuntime
	roles["receive"] = receiveOnce
}

func TestTheExample(t *testing.T) {
	ucptest.Need(t)
	t.Setenv("UCX_NET_DEVICES", "lo,absent") // for a warning, which must not come among the lines
	p := testproc.Start(t, "example")
	if got := p.Line() + "; " + p.Line(); got != "[2 3] float32 in host memory; [1 2 3 4 5 6]" {
		t.Errorf("got %s", got)
	}
	p.Wait()
}

func listenOnce([]string) error {
	fmt.Println(second(ucx.Listen("")))
	return nil
}

func TestTheErrorNamesThePackage(t *testing.T) {
	if err := ucp.Load(); errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	t.Setenv(ucp.LibraryVariable, filepath.Join(t.TempDir(), "libucp.so.0"))
	p := testproc.Start(t, "listen")
	if got := p.Line(); !strings.Contains(got, "libucx0") {
		t.Errorf("got %s", got)
	}
	p.Wait()
}

var nowhere *int

func useTheRuntime([]string) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	before := os.Environ()
	l := must.Get(ucx.Listen(""))
	defer l.Close()
	if !slices.Equal(os.Environ(), before) {
		return errors.New("the environment has changed")
	}
	check(syscall.Kill(os.Getpid(), syscall.SIGHUP))
	<-hangups

	// Only a signal can stop this loop for the collector.
	var running, done atomic.Bool
	go func() {
		for running.Store(true); !done.Load(); {
		}
	}()
	for !running.Load() {
		runtime.Gosched()
	}
	runtime.GC()
	done.Store(true)

	defer func() { fmt.Println(recover()) }()
	return fmt.Errorf("read %d", *nowhere)
}

func TestTheRuntimeKeepsItsSignals(t *testing.T) {
	ucptest.Need(t)
	t.Setenv("UCX_HANDLE_ERRORS", "bt")
	p := testproc.Start(t, "runtime")
	if got := p.Line(); !strings.Contains(got, "nil pointer dereference") {
		t.Errorf("got %s", got)
	}
	p.Wait()
}

// receiveOnce prints its process id, and then the outcome of a receive.
func receiveOnce(args []string) error {
	ctx := context.Background()
	want := counting(must.Get(strconv.Atoi(args[2])))
	e := must.Get(ucx.Dial(ctx, args[0], over(args[1])))
	fmt.Println(os.Getpid())
	fmt.Println(receiveEqual(ctx, e, 0, want))
	return e.Close()
}

func startReceiver(t *testing.T, transport string) (p *testproc.Process, pid int, e *ucx.Endpoint) {
	l := listen(t, over(transport))
	p = testproc.Start(t, "receive", l.Addr().String(), transport, strconv.Itoa(large))
	return p, must.Get(strconv.Atoi(p.Line())), closing(t, must.Get(l.Accept(t.Context())))
}

// stat returns the fields of a process's status from its state on.
func stat(pid int) []string {
	line := string(must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))))
	return strings.Fields(line[strings.LastIndex(line, ")")+1:])
}

func TestAnIdleReceiverSleeps(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		p, pid, e := startReceiver(t, transport)
		ticks := func() int { return must.Get(strconv.Atoi(stat(pid)[11])) + must.Get(strconv.Atoi(stat(pid)[12])) }
		before := ticks()
		time.Sleep(400 * time.Millisecond)
		if used := ticks() - before; used > 10 {
			t.Errorf("it took %d0 ms of processor time in 400 ms", used)
		}
		must.ErrorIs(t, e.Close(), nil)
		if got := p.Line(); got != io.EOF.Error() {
			t.Errorf("got %s", got)
		}
		p.Wait()
	})
}

// Over sm, a receiver reads its sender's memory, and could do so after that was reused.
func TestAStoppedReceiverGetsNoReusedMemory(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport string) {
		l := listen(t, over(transport))
		p := testproc.Start(t, "receive", l.Addr().String(), transport, strconv.Itoa(large))
		pid, e := must.Get(strconv.Atoi(p.Line())), must.Get(l.Accept(t.Context()))
		defer e.Close()
		must.ErrorIs(t, e.Send(t.Context(), 1, counting()), nil)
		must.ErrorIs(t, syscall.Kill(pid, syscall.SIGSTOP), nil)
		for stat(pid)[0] != "T" {
			time.Sleep(time.Millisecond)
		}
		v := counting(large)
		must.ErrorIs(t, e.Send(duringSend(t, e), 0, v), context.Canceled)
		clear(must.Get(v.Bytes()))
		must.ErrorIs(t, syscall.Kill(pid, syscall.SIGCONT), nil)
		if got := p.Line(); !strings.Contains(got, ucx.ErrDisconnected.Error()) {
			t.Errorf("got %s", got)
		}
		p.Wait()
		runtime.KeepAlive(v)
	})
}

// UCX falls back on TCP without a word, so the tests of sm would pass without it.
func TestSharedMemoryIsUsed(t *testing.T) {
	ucptest.Need(t)
	cmd := exec.Command(must.Get(os.Executable()), "-test.run=^TestDescriptorsDoNotLeak$")
	cmd.Env = append(os.Environ(), "UCX_TLS=sm", "UCX_LOG_LEVEL=info")
	if log, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(`tag\((sysv|posix)/memory`).Match(log) {
		t.Errorf("UCX chose other transports (error %v):\n%s", err, log)
	}
}

func TestDescriptorsDoNotLeak(t *testing.T) {
	ucptest.Need(t)
	var descriptors int
	for range 2 {
		descriptors = len(must.Get(os.ReadDir("/proc/self/fd")))
		sender, receiver := pair(t)
		sent := sendAll(t.Context(), sender, counting(large))
		must.ErrorIs(t, errors.Join(receiver.ReceiveInto(t.Context(), 0, zeros(large)), <-sent, sender.Close(), receiver.Close()), nil)
	}
	if after := len(must.Get(os.ReadDir("/proc/self/fd"))); after > descriptors {
		t.Errorf("%d descriptors became %d", descriptors, after)
	}
}
