package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gozarr/zarr/nd"
)

// sendStream sends one buffer again and again, as ucx_perftest does, up to the peer's reply.
func sendStream(ctx context.Context, e endpoint) {
	v := must(nd.New(nd.Uint64, *size/8))
	var start time.Time
	for round, n := range []int{*warmup, *count} {
		sum := fill(v, 1, uint64(round))
		start = time.Now()
		var senders sync.WaitGroup
		var begun atomic.Int64
		for range *window {
			senders.Go(func() {
				for begun.Add(1) <= int64(n) {
					check(e.Send(ctx, tagData, v))
				}
			})
		}
		senders.Wait()
		if n > 0 {
			confirm(ctx, e, sum)
		}
	}
	fmt.Printf("%.0f MiB/s\n", float64(*size)*float64(*count)/time.Since(start).Seconds()/(1<<20))
}

func receiveStream(ctx context.Context, e endpoint) {
	v := must(nd.New(nd.Uint64, *size/8))
	for _, n := range []int{*warmup, *count} {
		for range n {
			check(e.ReceiveInto(ctx, tagData, v))
		}
		if n > 0 {
			reply(ctx, e, total(v, 1))
		}
	}
}
