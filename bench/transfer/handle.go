package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"time"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/shm"
)

// steps are the distances between the words that both sides touch: one in each page, and all.
var steps = []int{os.Getpagesize() / 8, 1}

// sendHandles times the sender's writing, the handover, and the peer's reading and closing.
// Beside it is the same writing and reading around the cheapest copy there is: one within this
// process, to memory that is already mapped. Nothing times the making of the sender's memory.
func sendHandles(ctx context.Context, e endpoint) {
	var seed uint64
	// each returns the time of move for each step. Before each it calls prepare.
	each := func(prepare func() nd.View, move func(v nd.View, step int, sum uint64)) (medians []float64) {
		for _, step := range steps {
			times := make([]time.Duration, *count)
			for i := range times {
				v := prepare()
				seed++
				start := time.Now()
				move(v, step, fill(v, step, seed))
				times[i] = time.Since(start)
			}
			slices.Sort(times)
			medians = append(medians, times[len(times)/2].Seconds()*1000)
		}
		return medians
	}
	handOver := func(v nd.View, step int, sum uint64) {
		check(e.Send(ctx, tagData, must(nd.ViewOf([]int64{int64(step)}))))
		check(e.Send(ctx, tagData, v))
		confirm(ctx, e, sum)
	}
	var segment *shm.Segment
	var last nd.View
	fresh := func(huge bool) func() nd.View {
		return func() nd.View {
			if segment != nil {
				check(segment.Close())
			}
			segment = must(shm.New(*size))
			if huge {
				check(segment.UseHugePages())
			}
			last = must(segment.Buffer().View(nd.Uint64, *size/8))
			fill(last, steps[0], 0)
			return last
		}
	}
	again := func() nd.View { return last }
	row := func(name string, times []float64) { fmt.Printf("%-28s %10.1f %10.1f\n", name, times[0], times[1]) }

	fmt.Printf("%-28s %10s %10s\n", "", "each page", "every word")
	row("first handover", each(fresh(false), handOver))
	handOver(last, steps[0], fill(last, steps[0], 0)) // the peer keeps a mapping from the second time on
	row("repeated handover", each(again, handOver))
	other := must(nd.New(nd.Uint64, *size/8))
	fill(other, 1, 0)
	row("copy", each(again, func(v nd.View, step int, sum uint64) {
		check(nd.Copy(other, v))
		if total(other, step) != sum {
			log.Fatal("the copy differs")
		}
	}))
	row("first handover, huge pages", each(fresh(true), handOver))
	check(segment.Close())
}

func receiveHandles(ctx context.Context, e endpoint) {
	step := []int64{0}
	for {
		err := e.ReceiveInto(ctx, tagData, must(nd.ViewOf(step)))
		if errors.Is(err, io.EOF) {
			return
		}
		check(err)
		message := must(e.Receive(ctx, tagData, nil))
		sum := total(message.View, int(step[0]))
		check(message.Close())
		reply(ctx, e, sum)
	}
}
