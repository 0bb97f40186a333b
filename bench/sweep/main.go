//go:build unix

// Sweep measures how many cells a second package sweep dumps and reads, one call
// after another and without syncing. rates.py does the same for pipefunc.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store/shmstore"
	"github.com/gozarr/zarr/sweep"
)

const rowLength = 100

type layout struct {
	name, backend string
	spec          sweep.Spec
	cells         int
}

func main() {
	rounds := flag.Int("rounds", 3, "report the median of this many rounds")
	flag.Parse()
	fmt.Println("| Layout | Cells | Files | DumpIndex | GetIndex | Get all | Run |\n|---|---|---|---|---|---|---|")
	for _, l := range []layout{
		{"files", sweep.Files, sweep.Spec{}, 2000},
		{"memory", sweep.Memory, sweep.Spec{}, 50_000},
		{"shared memory", sweep.SharedMemory, sweep.Spec{}, 50_000},
		{"packed files", sweep.Files, sweep.Spec{Packed: true}, 1_000_000},
		{"packed float64 files", sweep.Files, sweep.Spec{Packed: true, DType: nd.Float64}, 1_000_000},
	} {
		l.spec.Shape = []int{l.cells / rowLength, rowLength}
		results := make([]result, max(*rounds, 1))
		for i := range results {
			if err := errors.Join(l.with(results[i].measureCalls), l.with(results[i].measureRun)); err != nil {
				log.Fatalf("%s: %v", l.name, err)
			}
		}
		fmt.Printf("| %s | %d | %d |", l.name, l.cells, results[0].files)
		for column := range results[0].rates {
			fmt.Printf(" %.0f (%.0f) |",
				median(results, func(r result) float64 { return r.rates[column].cpu }),
				median(results, func(r result) float64 { return r.rates[column].wall }))
		}
		fmt.Println()
	}
	fmt.Println("\nCells per CPU second (per wall second).")
}

// with gives use a new sweep, and its folder.
func (l layout) with(use func(context.Context, *sweep.Array[float64], string) error) error {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "sweep")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	where := sweep.Storage{Backend: l.backend, Name: filepath.Base(folder), NoSync: true}
	if l.backend == sweep.Files {
		where.Folder = folder
	}
	a, err := sweep.OpenOrCreateIn[float64](ctx, where, l.spec)
	if err != nil {
		return err
	}
	if l.backend == sweep.SharedMemory {
		defer shmstore.Remove(where.Name) //nolint:errcheck // nothing to be done about it
	}
	return errors.Join(use(ctx, a, folder), a.Close())
}

type rate struct{ cpu, wall float64 }

type result struct {
	rates []rate
	files int
}

func valueOf(cell int) float64 { return 0.37 * float64(cell) }

func (r *result) measureCalls(ctx context.Context, a *sweep.Array[float64], folder string) error {
	dump := func() error {
		for n := range a.Size() {
			if err := a.DumpIndex(ctx, n, valueOf(n)); err != nil {
				return err
			}
		}
		return a.Flush(ctx)
	}
	singles := min(a.Size(), 20_000)
	getEach := func() error {
		for n := range singles {
			if values, err := a.GetIndex(ctx, n); err != nil || values[0] != valueOf(n) {
				return errors.Join(fmt.Errorf("cell %d holds %v", n, values), err)
			}
		}
		return nil
	}
	getAll := func() error {
		all, err := a.Get(ctx, nd.Select())
		for n, value := range all.Data {
			if value != valueOf(n) {
				return fmt.Errorf("cell %d holds %v", n, value)
			}
		}
		return err
	}
	return errors.Join(r.time(a.Size(), dump), r.time(singles, getEach), r.time(a.Size(), getAll),
		filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				r.files++
			}
			return err
		}))
}

func (r *result) measureRun(ctx context.Context, a *sweep.Array[float64], _ string) error {
	return r.time(a.Size(), func() error {
		_, err := sweep.Run(ctx, a, func(_ context.Context, c sweep.Cell) (float64, error) { return valueOf(c.Linear), nil })
		return err
	})
}

func (r *result) time(cells int, work func() error) error {
	start, used := time.Now(), cpuTime()
	err := work()
	r.rates = append(r.rates, rate{float64(cells) / (cpuTime() - used).Seconds(), float64(cells) / time.Since(start).Seconds()})
	return err
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func median(results []result, of func(result) float64) float64 {
	values := make([]float64, len(results))
	for i, r := range results {
		values[i] = of(r)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
