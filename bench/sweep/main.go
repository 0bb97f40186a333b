//go:build unix

// Sweep measures how many cells a second package sweep dumps and reads, one call
// after another, and computes in a whole run. Single cells are read in a random
// order. Only one row syncs. rates.py does the same for pipefunc, which never syncs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store/shmstore"
	"github.com/gozarr/zarr/sweep"
)

const (
	rowLength = 100
	// commonCells is also what rates.py gives to pipefunc's file_array.
	commonCells = 10_000
)

type layout struct {
	name, backend string
	spec          sweep.Spec
	cells         int
	sync          bool
}

func main() {
	rounds := flag.Int("rounds", 3, "report the median of this many rounds")
	only := flag.String("only", "", "measure only the layouts whose name has this text")
	profile := flag.String("cpuprofile", "", "write a profile to this file")
	flag.Parse()
	if *profile != "" {
		defer startProfile(*profile)()
	}
	fmt.Println("| Layout | Cells | Files | DumpIndex | GetIndex | Get all | Run |\n|---|---|---|---|---|---|---|")
	for _, l := range []layout{
		{"packed files", sweep.Files, sweep.Spec{Packed: true}, commonCells, false},
		{"file_array", sweep.FileArray, sweep.Spec{}, commonCells, false},
		{"Zarr files", sweep.Files, sweep.Spec{}, commonCells, false},
		{"Zarr files with sync", sweep.Files, sweep.Spec{}, 1000, true},
		{"memory", sweep.Memory, sweep.Spec{}, 50_000, false},
		{"shared memory", sweep.SharedMemory, sweep.Spec{}, 50_000, false},
		{"a million packed", sweep.Files, sweep.Spec{Packed: true}, 1_000_000, false},
		{"a million packed float64", sweep.Files, sweep.Spec{Packed: true, DType: nd.Float64}, 1_000_000, false},
	} {
		if !strings.Contains(l.name, *only) {
			continue
		}
		l.spec.Shape = []int{l.cells / rowLength, rowLength}
		results := make([]result, max(*rounds, 1))
		for i := range results {
			if err := errors.Join(l.with(results[i].measureCalls), l.with(results[i].measureRun)); err != nil {
				log.Panicf("%s: %v", l.name, err)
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

func startProfile(path string) (stop func()) {
	file, err := os.Create(path)
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		log.Fatal(err)
	}
	return pprof.StopCPUProfile
}

// with gives use a place for a new sweep.
func (l layout) with(use func(context.Context, sweep.Storage, sweep.Spec) error) error {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "sweep")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	where := sweep.Storage{Backend: l.backend, Name: filepath.Base(folder), NoSync: !l.sync}
	if l.backend == sweep.Files || l.backend == sweep.FileArray {
		where.Folder = folder
	}
	if l.backend == sweep.SharedMemory {
		defer shmstore.Remove(where.Name) //nolint:errcheck // nothing to be done about it
	}
	return use(ctx, where, l.spec)
}

type rate struct{ cpu, wall float64 }

type result struct {
	rates []rate
	files int
}

func valueOf(cell int) float64 { return 0.37 * float64(cell) }

func (r *result) measureCalls(ctx context.Context, where sweep.Storage, spec sweep.Spec) error {
	a, err := sweep.OpenOrCreateIn[float64](ctx, where, spec)
	if err != nil {
		return err
	}
	dump := func() error {
		for n := range a.Size() {
			if err := a.DumpIndex(ctx, n, valueOf(n)); err != nil {
				return err
			}
		}
		return a.Flush(ctx)
	}
	singles := rand.New(rand.NewPCG(1, 1)).Perm(a.Size())[:min(a.Size(), 2*commonCells)]
	getEach := func() error {
		for _, n := range singles {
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
	return errors.Join(r.time(a.Size(), dump), r.time(len(singles), getEach), r.time(a.Size(), getAll), a.Close(), r.countFiles(where.Folder))
}

func (r *result) countFiles(folder string) error {
	if folder == "" {
		return nil
	}
	return filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			r.files++
		}
		return err
	})
}

// measureRun includes the making of the sweep, as pipefunc's map does.
func (r *result) measureRun(ctx context.Context, where sweep.Storage, spec sweep.Spec) error {
	return r.time(spec.Shape[0]*rowLength, func() error {
		a, err := sweep.OpenOrCreateIn[float64](ctx, where, spec)
		if err != nil {
			return err
		}
		_, err = sweep.Run(ctx, a, func(_ context.Context, c sweep.Cell) (float64, error) { return valueOf(c.Linear), nil })
		return errors.Join(err, a.Close())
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
