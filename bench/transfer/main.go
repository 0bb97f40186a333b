// Command transfer measures package transfer between two processes.
// The script beside it runs it next to ucx_perftest.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/shm"
	"github.com/gozarr/zarr/transfer"
)

const (
	tagData = iota
	tagReply
)

var (
	mode    = flag.String("mode", "stream", "stream (loopback TCP) or handle (shared memory over a Unix socket)")
	size    = flag.Int("size", 1<<20, "bytes in a message")
	count   = flag.Int("count", 5000, "timed messages")
	warmup  = flag.Int("warmup", 0, "messages before those, when streaming")
	address = flag.String("peer", "", "receive from this address, as the second process")
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	flag.Parse()
	ctx := context.Background()
	network, send, receive := "tcp", sendStream, receiveStream
	if *mode == "handle" {
		network, send, receive = "unix", sendHandles, receiveHandles
	} else if *mode != "stream" {
		log.Fatalf("unknown mode %q", *mode)
	}
	if *address != "" {
		receive(ctx, must(transfer.Dial(ctx, network, *address, transfer.MaxMessage(*size))))
		return
	}
	if network == "unix" {
		dir := must(os.MkdirTemp("", "transfer"))
		defer os.RemoveAll(dir)
		*address = filepath.Join(dir, "socket")
	}
	listener := must(transfer.Listen(network, *address))
	defer listener.Close()
	peer := exec.Command(must(os.Executable()), append(os.Args[1:], "-peer", listener.Addr().String())...)
	peer.Stderr = os.Stderr
	check(peer.Start())
	endpoint := must(listener.Accept(ctx))
	send(ctx, endpoint)
	check(errors.Join(endpoint.Close(), peer.Wait()))
}

func pattern(v nd.View) []byte {
	b := must(v.Bytes())
	for i := range b {
		b[i] = byte(i % 251)
	}
	return b
}

// confirm waits for the peer to report the last byte that it has.
func confirm(ctx context.Context, e *transfer.Endpoint, want byte) {
	if got := must(nd.Data[byte](must(e.Receive(ctx, tagReply, nil)).View)); got[0] != want {
		log.Fatalf("the peer has %d, not %d", got[0], want)
	}
}

func reply(ctx context.Context, e *transfer.Endpoint, v nd.View) {
	check(e.Send(ctx, tagReply, must(nd.ViewOf([]byte{must(v.Bytes())[*size-1]}))))
}

func sendStream(ctx context.Context, e *transfer.Endpoint) {
	v := must(nd.New(nd.Uint8, *size))
	last := &pattern(v)[*size-1]
	var start time.Time
	for _, n := range []int{*warmup, *count} {
		start = time.Now()
		for range n {
			*last++
			check(e.Send(ctx, tagData, v))
		}
		if n > 0 {
			confirm(ctx, e, *last)
		}
	}
	fmt.Printf("%.0f MiB/s\n", float64(*size)*float64(*count)/time.Since(start).Seconds()/(1<<20))
}

func receiveStream(ctx context.Context, e *transfer.Endpoint) {
	v := must(nd.New(nd.Uint8, *size))
	for _, n := range []int{*warmup, *count} {
		for range n {
			check(e.ReceiveInto(ctx, tagData, v))
		}
		if n > 0 {
			reply(ctx, e, v)
		}
	}
}

// sendHandles sets a handover, up to the peer's reply, against the cheapest
// copy there is: one within this process, to memory that is already mapped.
func sendHandles(ctx context.Context, e *transfer.Endpoint) {
	segment := must(shm.New(*size))
	defer segment.Close()
	v, other := must(segment.Buffer().View(nd.Uint8, *size)), must(nd.New(nd.Uint8, *size))
	last := &pattern(v)[*size-1]
	pattern(other)
	handover := median(*count, func() {
		*last++
		check(e.Send(ctx, tagData, v))
		confirm(ctx, e, *last)
	})
	copying := median(5, func() { check(nd.Copy(other, v)) })
	fmt.Printf("handover %v, copy %v: %.0f times faster\n", handover, copying, copying.Seconds()/handover.Seconds())
}

func receiveHandles(ctx context.Context, e *transfer.Endpoint) {
	for {
		message, err := e.Receive(ctx, tagData, nil)
		if errors.Is(err, io.EOF) {
			return
		}
		check(err)
		reply(ctx, e, message.View)
		check(message.Close())
	}
}

func median(n int, run func()) time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		start := time.Now()
		run()
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[n/2]
}
