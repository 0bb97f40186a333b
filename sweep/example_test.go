package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

func Example() {
	ctx, st := context.Background(), store.Memory()

	rates, seeds := []float64{0.5, 0.25}, []int{1, 2, 3}
	losses, err := sweep.OpenOrCreate[float64](ctx, st, "losses", sweep.Spec{
		Axes: []sweep.Axis{{Name: "lr", Values: rates}, {Name: "seed", Values: seeds}},
	})
	if err != nil {
		log.Fatal(err)
	}
	report, err := sweep.Run(ctx, losses, func(ctx context.Context, c sweep.Cell) (float64, error) {
		return rates[c.Index[0]] * float64(seeds[c.Index[1]]), nil
	})
	if err != nil {
		log.Fatal(err)
	}
	row, err := losses.Get(ctx, nd.Select(nd.At(1).On("lr")))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report, row.Data)
	// Output: 6/6 cells done, 0 failed [0.25 0.5 0.75]
}

func ExampleSpec_numbers() {
	ctx, st := context.Background(), store.Memory()

	energy, err := sweep.OpenOrCreate[float32](ctx, st, "energy", sweep.Spec{
		Axes:  []sweep.Axis{{Name: "field", Values: []float64{0, 0.5}}, {Name: "lattice", Values: []string{"square", "hex"}}},
		DType: nd.Float32, Packed: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(energy.DumpIndex(ctx, 1, -2.5), energy.Close()); err != nil {
		log.Fatal(err)
	}
	plain, err := zarr.Open(ctx, st, "energy/array")
	if err != nil {
		log.Fatal(err)
	}
	values, err := zarr.Read[float32](ctx, plain, nd.Select())
	fmt.Println(plain.Dims(), values.Data, err)
	// Output: [field lattice] [NaN -2.5 NaN NaN] <nil>
}

func ExampleArray_Dump() {
	ctx := context.Background()

	// The full shape is 2 x 3: two cells, each with a block of three values.
	curves, err := sweep.OpenOrCreateIn[int](ctx, sweep.Storage{Backend: sweep.Memory}, sweep.Spec{
		Shape: []int{2}, InternalShape: []int{3}, ShapeMask: []bool{true, false},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer curves.Close()
	if err := curves.Dump(ctx, nd.Select(nd.At(-1)), 10, 20, 30); err != nil {
		log.Fatal(err)
	}
	last, err := curves.Get(ctx, nd.Select(nd.All(), nd.At(2)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(last.Data, last.Missing)
	// Output: [0 30] [true false]
}

func ExampleSpec_grow() {
	ctx, st := context.Background(), store.Memory()
	for _, rates := range [][]float64{{0.1, 0.01}, {0.1, 0.05, 0.01}} {
		steps, err := sweep.OpenOrCreate[float64](ctx, st, "steps", sweep.Spec{
			Axes: []sweep.Axis{{Name: "lr", Values: rates}}, Grow: true,
		})
		if err != nil {
			log.Fatal(err)
		}
		report, err := sweep.Run(ctx, steps, func(_ context.Context, c sweep.Cell) (float64, error) {
			return 1 / rates[c.Index[0]], nil
		}, sweep.Timeout(time.Hour), sweep.Retries(2), sweep.KeepFailures())
		if err != nil {
			log.Fatal(err)
		}
		all, err := steps.Get(ctx, nd.Select())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(all.Data, "of which", report.Computed, "computed")
	}
	// Output:
	// [10 100] of which 2 computed
	// [10 20 100] of which 1 computed
}
