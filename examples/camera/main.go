// Command camera streams the frames of a simulated camera into a sharded array:
//
//	go run ./examples/camera movie.zarr
//
// It stops after 500 frames or at Ctrl-C, and keeps every frame that it took.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

const height, width = 256, 256

// flushEvery is how many frames a viewer may lag behind, and a power cut may cost.
const flushEvery = 32

// expose fills the sensor's buffer with frame n.
func expose(pixels []uint16, n int) {
	for i := range pixels {
		pixels[i] = uint16(n + i/width + i%width)
	}
}

// record takes frames until stop is done.
func record(stop context.Context, folder string, frames int) (*zarr.Array, error) {
	// Ending the stream's own context would discard the frames that it still holds.
	ctx := context.WithoutCancel(stop)
	movie, err := zarr.Create(ctx, store.Local(folder), "", zarr.Spec{
		Shape: []int{0, height, width}, DType: nd.Uint16, Dims: []string{"t", "y", "x"},
		Chunks: []int{16, 128, 128}, Shards: []int{128, height, width},
	})
	if err != nil {
		return nil, err
	}
	pixels := make([]uint16, height*width)
	frame, err := nd.ViewOf(pixels, height, width)
	if err != nil {
		return nil, err
	}
	w, err := movie.Stream(ctx, 0)
	if err != nil {
		return nil, err
	}
	for n := 0; n < frames && err == nil && stop.Err() == nil; n++ {
		expose(pixels, n)
		err = w.Write(frame)
		if err == nil && (n+1)%flushEvery == 0 {
			err = w.Flush()
		}
	}
	return movie, errors.Join(err, w.Close())
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: camera FOLDER")
	}
	stop, cancel := signal.NotifyContext(context.Background(), os.Interrupt)
	movie, err := record(stop, os.Args[1], 500)
	if cancel(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("recorded", movie.Shape())
}
