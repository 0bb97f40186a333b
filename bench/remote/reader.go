package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store/httpstore"
)

// beReader does a job with the default settings, and prints its result.
func beReader(ctx context.Context) error {
	var j job
	if err := json.Unmarshal([]byte(*readJob), &j); err != nil {
		return err
	}
	began := time.Now()
	st, err := httpstore.Open(ctx, j.URL)
	if err != nil {
		return err
	}
	a, err := zarr.Open(ctx, st, "")
	if err != nil {
		return err
	}
	boxes := make([][]float32, len(j.Starts))
	var reads errgroup.Group
	for i, at := range j.Starts {
		reads.Go(func() error {
			box, err := zarr.Read[float32](ctx, a, nd.Select(nd.Span(at[0], at[0]+j.Edge), nd.Span(at[1], at[1]+j.Edge)))
			boxes[i] = box.Data
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	seconds := time.Since(began).Seconds()
	return json.NewEncoder(os.Stdout).Encode(result{Seconds: seconds, CRC32: checksum(boxes)})
}

func checksum(runs [][]float32) uint32 {
	sum := crc32.NewIEEE()
	for _, run := range runs {
		_ = binary.Write(sum, binary.LittleEndian, run) // a hash takes every write
	}
	return sum.Sum32()
}
