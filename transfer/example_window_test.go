//go:build linux || darwin || freebsd

package transfer_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/shm"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/transfer"
)

const tagWindow = 1

// The second process is this program again, told where to connect.
func init() {
	if socket := os.Getenv("WINDOW_SOCKET"); socket != "" {
		useWindow(context.Background(), socket)
		os.Exit(0)
	}
}

// One process reads a window of an array, and another uses it without a copy.
func Example_window() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "window")
	check(err)
	defer os.RemoveAll(dir)
	a, err := zarr.Create(ctx, store.Memory(), "", zarr.Spec{Shape: []int{4096, 4096}, DType: nd.Float32, Fill: 1.5})
	check(err)

	listener, err := transfer.Listen("unix", filepath.Join(dir, "socket"))
	check(err)
	defer listener.Close()
	self, err := os.Executable()
	check(err)
	user := exec.Command(self)
	user.Env, user.Stderr = append(os.Environ(), "WINDOW_SOCKET="+listener.Addr().String()), os.Stderr
	check(user.Start())
	peer, err := listener.Accept(ctx)
	check(err)
	defer peer.Close()

	segment, err := shm.New(512 * 512 * 4)
	check(err)
	defer segment.Close()
	window, err := segment.Buffer().View(nd.Float32, 512, 512)
	check(err)
	check(a.Read(ctx, nd.Select(nd.Span(1000, 1512), nd.Span(0, 512)), window))
	check(peer.Send(ctx, tagWindow, window))

	check(user.Wait())
	fmt.Println(window.At(511, 511))
	// Output: 3 <nil>
}

func useWindow(ctx context.Context, socket string) {
	peer, err := transfer.Dial(ctx, "unix", socket)
	check(err)
	defer peer.Close()
	message, err := peer.Receive(ctx, tagWindow, nil)
	check(err)
	defer message.Close()
	values, err := nd.Data[float32](message.View)
	check(err)
	for i := range values {
		values[i] *= 2
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
