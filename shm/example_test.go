//go:build linux || darwin || freebsd

package shm_test

import (
	"fmt"
	"log"
	"os"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/shm"
)

func Example() {
	name := fmt.Sprint("frame-", os.Getpid())
	seg, err := shm.Create(name, 2*3*4)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = shm.Remove(name) }()
	defer seg.Close()

	// Any process can do this, given the name.
	attached, err := shm.Attach(name)
	if err != nil {
		log.Fatal(err)
	}
	defer attached.Close()

	mine, _ := seg.Buffer().View(nd.Float32, 2, 3)
	theirs, _ := attached.Buffer().View(nd.Float32, 2, 3)
	if err := mine.Set(1.5, 1, 2); err != nil {
		log.Fatal(err)
	}
	fmt.Println(nd.Data[float32](theirs))
	// Output: [0 0 0 0 0 1.5] <nil>
}
