package dataset

import (
	"context"
	"math/bits"
	"sort"
	"sync"

	"github.com/gozarr/zarr/internal/rechunk"
	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
)

// lane is the memory in which one block after another is moved.
type lane struct {
	// buffer gets blockBytes when it is first needed.
	buffer     []byte
	blockBytes int
	// scratch is the memory beside the block, for the engine's workers.
	scratch int
}

// view returns room for a block, whose contents are arbitrary.
func (l *lane) view(t nd.DType, shape []int) (nd.View, error) {
	if t.Size() == 0 {
		l.buffer = nil
	}
	return l.viewAt(0, t, shape)
}

// viewAt is view for a second block, which starts at the first aligned byte from offset.
func (l *lane) viewAt(offset int, t nd.DType, shape []int) (nd.View, error) {
	const alignment = 8
	if t.Size() == 0 {
		return nd.New(t, shape...)
	}
	if l.buffer == nil {
		l.buffer = mem.Aligned(l.blockBytes + alignment)
	}
	return nd.HostBuffer(l.buffer[(offset+alignment-1)/alignment*alignment:]).View(t, shape...)
}

// crew runs the tasks of a job on as many lanes as its budget holds. Within a
// lane, the engine uses whatever processors the others leave idle.
type crew struct {
	idle    chan *lane
	scratch int

	mu          sync.Mutex
	done, total int64
	report      func(done, total int64)
}

func newCrew(movers []*mover, budget int, report func(done, total int64)) *crew {
	const waitingLanes = 4
	blockBytes, scratch, spill, count := 0, 1, 0, 0
	want := sched.Processors()
	for _, m := range movers {
		if m.write.len() == 0 {
			continue
		}
		blockBytes, count = max(blockBytes, m.blockBytes()), count+max(m.write.len(), m.spread.len())
		if m.plan.Spread == nil {
			scratch = max(scratch, m.scratch())
		} else {
			scratch, spill = max(scratch, m.spillingScratch()), rechunk.SpillBytes
		}
		if m.from.traits.Reads > 0 || m.to.traits.Writes > 0 {
			want = sched.Processors() + waitingLanes
		}
	}
	lanes := max(min(want, count, budget/(blockBytes+scratch+spill)), 1)
	c := &crew{idle: make(chan *lane, lanes), scratch: max(budget/lanes-blockBytes-spill, 0), report: report}
	for range lanes {
		c.idle <- &lane{blockBytes: blockBytes, scratch: c.scratch}
	}
	return c
}

// taskSpan is the tasks from its first number up to its second.
type taskSpan [2]int

func (s taskSpan) len() int            { return s[1] - s[0] }
func (s taskSpan) holds(task int) bool { return task >= s[0] && task < s[1] }

// shareOf returns share k of n of count tasks.
func shareOf(count, k, n int) taskSpan {
	bound := func(k int) int {
		hi, lo := bits.Mul64(uint64(count), uint64(k))
		quotient, _ := bits.Div64(hi, lo, uint64(n))
		return int(quotient)
	}
	return taskSpan{bound(k), bound(k + 1)}
}

// batch is tasks of one kind on one array.
type batch struct {
	taskSpan
	taskBytes int64
	do        func(l *lane, task int) error
}

func (b batch) bytes() int64 { return int64(b.len()) * b.taskBytes }

// run does the stages one after another.
func (c *crew) run(ctx context.Context, stages ...[]batch) error {
	for _, stage := range stages {
		for _, b := range stage {
			c.total += b.bytes()
		}
	}
	c.advance(0)
	for _, stage := range stages {
		if err := c.runStage(ctx, stage); err != nil {
			return err
		}
	}
	return nil
}

func (c *crew) runStage(ctx context.Context, batches []batch) error {
	ends, count := make([]int, len(batches)), 0
	for i, b := range batches {
		count += b.len()
		ends[i] = count
	}
	var group sched.Group
	group.Start(ctx, sched.Limits{Compute: cap(c.idle)})
	defer group.Stop()
	return group.For(count, func(n int) error {
		i := sort.SearchInts(ends, n+1)
		b, l := batches[i], <-c.idle
		defer func() { c.idle <- l }()
		if err := b.do(l, b.taskSpan[1]-(ends[i]-n)); err != nil {
			return err
		}
		c.advance(b.taskBytes)
		return nil
	})
}

func (c *crew) advance(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done += bytes
	c.report(c.done, c.total)
}
