// Command transfer measures packages transfer and ucx between two processes.
// The script beside it runs it next to ucx_perftest.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer"
	"github.com/gozarr/zarr/transfer/ucx"
)

const (
	tagData = iota
	tagReply
)

var (
	mode       = flag.String("mode", "stream", "stream (loopback TCP), ucx (what UCX_TLS names) or handle (shared memory over a Unix socket)")
	size       = flag.Int("size", 1<<20, "bytes in a message")
	count      = flag.Int("count", 5000, "timed messages")
	warmup     = flag.Int("warmup", 0, "messages before those, when streaming")
	window     = flag.Int("window", 1, "sends that are outstanding at once, when streaming")
	background = flag.Bool("background", false, "use a context that cannot end")
	address    = flag.String("peer", "", "receive from this address, as the second process")
)

// endpoint is what the two packages' endpoints share.
type endpoint interface {
	Send(context.Context, uint64, nd.View) error
	Receive(context.Context, uint64, transfer.Allocator) (transfer.Message, error)
	ReceiveInto(context.Context, uint64, nd.View) error
	Close() error
}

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
	if !*background {
		var cancel func()
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
	}
	network, send, receive := "tcp", sendStream, receiveStream
	if *mode == "handle" {
		network, send, receive = "unix", sendHandles, receiveHandles
	} else if *mode != "stream" && *mode != "ucx" {
		log.Fatalf("unknown mode %q", *mode)
	}
	if *address != "" {
		e := dial(ctx, network)
		receive(ctx, e)
		check(e.Close())
		return
	}
	if network == "unix" {
		dir := must(os.MkdirTemp("", "transfer"))
		defer os.RemoveAll(dir)
		*address = filepath.Join(dir, "socket")
	}
	e, peer := accept(ctx, network)
	send(ctx, e)
	check(errors.Join(e.Close(), peer.Wait()))
}

func dial(ctx context.Context, network string) endpoint {
	if *mode == "ucx" {
		return must(ucx.Dial(ctx, *address, ucx.MaxMessage(*size)))
	}
	return must(transfer.Dial(ctx, network, *address, transfer.MaxMessage(*size)))
}

// accept starts the second process, and waits for it to dial.
func accept(ctx context.Context, network string) (endpoint, *exec.Cmd) {
	start := func(address string) *exec.Cmd {
		peer := exec.Command(must(os.Executable()), append(os.Args[1:], "-peer", address)...)
		peer.Stderr = os.Stderr
		check(peer.Start())
		return peer
	}
	if *mode == "ucx" {
		listener := must(ucx.Listen(*address))
		defer listener.Close()
		peer := start(listener.Addr().String())
		return must(listener.Accept(ctx)), peer
	}
	listener := must(transfer.Listen(network, *address))
	defer listener.Close()
	peer := start(listener.Addr().String())
	return must(listener.Accept(ctx)), peer
}

// reply tells the sender the sum of what was read.
func reply(ctx context.Context, e endpoint, sum uint64) {
	check(e.Send(ctx, tagReply, must(nd.ViewOf([]uint64{sum}))))
}

func confirm(ctx context.Context, e endpoint, want uint64) {
	if got := must(nd.Data[uint64](must(e.Receive(ctx, tagReply, nil)).View)); got[0] != want {
		log.Fatalf("the peer has the sum %d, not %d", got[0], want)
	}
}

// fill writes every step-th word, and returns the sum of them.
func fill(v nd.View, step int, seed uint64) (sum uint64) {
	words := must(nd.Data[uint64](v))
	for i := 0; i < len(words); i += step {
		words[i] = seed + uint64(i)
		sum += seed + uint64(i)
	}
	return sum
}

// total returns the sum of every step-th word.
func total(v nd.View, step int) (sum uint64) {
	words := must(nd.Data[uint64](v))
	for i := 0; i < len(words); i += step {
		sum += words[i]
	}
	return sum
}
