// Command sweep runs gradient descent for a grid of rates and starting points, and
// keeps each result in a folder. Stop it with Ctrl-C and run it again: it computes
// only what is missing.
//
//	go run ./examples/sweep descent.zarr
//	gozarr sweep status descent.zarr
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

var (
	rates  = []float64{0.01, 0.1, 0.3, 0.9}
	starts = []int{-8, -3, 1, 5, 9}
)

// result is stored as a Python dict with these keys.
type result struct {
	Loss float64 `pickle:"loss"`
	X    float64 `pickle:"x"`
}

// descend takes ten steps towards the minimum of (x-2)².
func descend(rate, x float64) result {
	for range 10 {
		x -= rate * 2 * (x - 2)
	}
	return result{(x - 2) * (x - 2), x}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: sweep FOLDER")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// The pause stands for real work, and leaves time to press Ctrl-C.
	err := run(ctx, os.Args[1], os.Stdout, func() { time.Sleep(time.Second) })
	if errors.Is(err, context.Canceled) {
		log.Fatal("interrupted: give the same command again to do the rest")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, folder string, out io.Writer, pause func()) error {
	results, err := sweep.OpenOrCreate[result](ctx, store.Local(folder), "", sweep.Spec{
		Axes: []sweep.Axis{{Name: "rate", Values: rates}, {Name: "start", Values: starts}},
	})
	if err != nil {
		return err
	}
	defer results.Close()

	report, err := sweep.Run(ctx, results, func(_ context.Context, c sweep.Cell) (result, error) {
		pause()
		return descend(rates[c.Index[0]], float64(starts[c.Index[1]])), nil
	}, sweep.Workers(4), sweep.Progress(func(r sweep.Report) { fmt.Fprint(out, "\r", r) }))
	fmt.Fprintf(out, "\n%d were done before, %d computed now\n", report.Skipped, report.Computed)
	if err != nil {
		return err
	}

	var best sweep.Entry[result]
	for entry, err := range results.All(ctx) {
		if err != nil {
			return err
		}
		if entry.Linear == 0 || entry.Value().Loss < best.Value().Loss {
			best = entry
		}
	}
	fmt.Fprintf(out, "best: rate %v from %v reaches %.4f\n", rates[best.Index[0]], starts[best.Index[1]], best.Value().X)
	return nil
}
