// Command driver runs one job of the benchmark, as bench/peer.py does for the peers:
//
//	driver JOB.json
//
// It prints the seconds that the job took and the CRC-32 of the values it read.
package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/nd/npy"
	"github.com/gozarr/zarr/store"
)

type job struct {
	Op, Source, Target, Values string
	Window                     []int
	Starts                     [][]int
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: driver JOB.json")
		os.Exit(2)
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var j job
	if err := json.Unmarshal(text, &j); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var values nd.View
	if j.Values != "" {
		if values, err = load(j.Values); err != nil {
			return err
		}
	}
	began := time.Now()
	results, err := j.do(ctx, values)
	if err != nil {
		return err
	}
	seconds := time.Since(began).Seconds()
	crc, err := checksum(results)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{"seconds": seconds, "crc32": crc})
}

func load(path string) (nd.View, error) {
	file, err := os.Open(path)
	if err != nil {
		return nd.View{}, err
	}
	defer file.Close()
	return npy.Read(file)
}

func (j job) do(ctx context.Context, values nd.View) (results []nd.View, err error) {
	var source, target *zarr.Array
	if j.Source != "" {
		if source, err = zarr.Open(ctx, store.Local(j.Source), ""); err != nil {
			return nil, err
		}
	}
	if j.Target != "" {
		if target, err = zarr.Open(ctx, store.Local(j.Target, store.NoSync()), ""); err != nil {
			return nil, err
		}
	}
	switch {
	case j.Op == "read" && source != nil:
		all, err := readAll(ctx, source)
		return []nd.View{all}, err
	case j.Op == "windows" && source != nil:
		return readWindows(ctx, source, j.Starts, j.Window)
	case j.Op == "write" && target != nil:
		return nil, target.Write(ctx, nd.Select(), values)
	case j.Op == "copy" && source != nil && target != nil:
		return nil, dataset.CopyValues(ctx, target, source)
	}
	return nil, fmt.Errorf("the op %q is unknown, or lacks its source or target", j.Op)
}

// readAll reads into F order if that is how the array is stored, and otherwise into C order.
func readAll(ctx context.Context, a *zarr.Array) (nd.View, error) {
	shape, order := a.Shape(), a.StoredOrder()
	slices.Reverse(order)
	fortran := slices.IsSorted(order)
	if fortran {
		slices.Reverse(shape)
	}
	v, err := nd.New(a.DType(), shape...)
	if err == nil && fortran {
		v, err = v.Transpose()
	}
	if err != nil {
		return v, err
	}
	return v, a.Read(ctx, nd.Select(), v)
}

func readWindows(ctx context.Context, a *zarr.Array, starts [][]int, shape []int) ([]nd.View, error) {
	windows := make([]nd.View, len(starts))
	var next atomic.Int64
	var readers errgroup.Group
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < len(starts) && err == nil; i = int(next.Add(1)) - 1 {
				if windows[i], err = nd.New(a.DType(), shape...); err == nil {
					err = a.Read(ctx, nd.Box(starts[i], shape), windows[i])
				}
			}
			return err
		})
	}
	return windows, readers.Wait()
}

// checksum covers the values in C order, each string after its length.
func checksum(views []nd.View) (crc uint32, err error) {
	for _, v := range views {
		if v, err = v.Clone(); err != nil {
			return 0, err
		}
		e, err := v.Elements()
		if err != nil {
			return 0, err
		}
		for _, s := range e.Strings {
			e.Bytes = append(binary.LittleEndian.AppendUint32(e.Bytes, uint32(len(s))), s...)
		}
		for _, b := range e.Blobs {
			e.Bytes = append(binary.LittleEndian.AppendUint32(e.Bytes, uint32(len(b))), b...)
		}
		crc = crc32.Update(crc, crc32.IEEETable, e.Bytes)
	}
	return crc, nil
}
