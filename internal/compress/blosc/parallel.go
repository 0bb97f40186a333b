package blosc

import (
	"errors"
	"io"
	"sync"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/internal/sys/sched"
)

const (
	// encodeTaskBytes is the input of one task, before it is rounded up to whole blocks.
	encodeTaskBytes = 256 << 10
	// A chunk is decoded in about decodeTasks tasks, whose sizes lie between these two.
	// Long tasks keep workers from faulting in the same huge page of the result.
	decodeTasks        = 16
	minDecodeTaskBytes = 256 << 10
	maxDecodeTaskBytes = 4 << 20
)

// DecodeParallel fills dst from a chunk of srcSize bytes, which must decode to exactly that. Runs of
// blocks are tasks of loop, and each reads its own from src, so the chunk is never in memory whole.
func DecodeParallel(loop sched.Loop, dst []byte, src io.ReaderAt, srcSize int) error {
	return decodeParallel(parseHeader, loop, dst, src, srcSize)
}

func decodeParallel(parse parser, loop sched.Loop, dst []byte, src io.ReaderAt, srcSize int) error {
	first := make([]byte, min(extendedSize, srcSize))
	if err := readFull(src, first, 0); err != nil {
		return err
	}
	h, err := parse(first, srcSize)
	if err != nil {
		return err
	}
	step := min(max(len(dst)/decodeTasks, minDecodeTaskBytes), maxDecodeTaskBytes)
	if !h.stored() && h.special == notSpecial {
		step = h.blocksIn(step) * h.blockSize
	}
	return loop(max(len(dst)-1, 0)/step+1, func(i int) error {
		from := i * step
		return decodeRange(parse, dst[from:min(from+step, len(dst))], from, src, srcSize, len(dst))
	})
}

// An assembly joins the runs of blocks that tasks encode, in order.
//
// A run's place is known only when all before it are done. A task that starts at such a time encodes
// straight into the chunk. Any other encodes into scratch memory and parks that, and whichever
// task closes the gap before a parked run copies it into the chunk.
type assembly struct {
	encoding
	dst, src []byte
	perTask  int // blocks

	mu       sync.Mutex
	progress sync.Cond
	next     int // the first task that has no place
	end      int // of the runs that have one
	parked   map[int]run
	running  int // tasks
	failed   bool
}

// A run is the encoded blocks of one task.
type run struct {
	task, size int
	// held is nil if the blocks lie in the chunk. Otherwise their entries in the table count from its start.
	held *mem.Scratch
	at   int
}

var errNoRoom = errors.New("blosc: the blocks do not fit")

// encodeTasks writes the table and the blocks, and returns the size of the chunk, or 0 if it does not fit.
func encodeTasks(loop sched.Loop, dst, src []byte, how encoding) (int, error) {
	if how.tableEnd() > len(dst) {
		return 0, nil
	}
	a := &assembly{encoding: how, dst: dst, src: src, perTask: how.blocksIn(encodeTaskBytes), end: how.tableEnd(), parked: map[int]run{}}
	a.progress.L = &a.mu
	err := loop((a.blocks()-1)/a.perTask+1, a.runTask)
	if errors.Is(err, errNoRoom) {
		return 0, nil
	}
	return a.end, err
}

func (a *assembly) runTask(task int) error {
	at := a.begin(task)
	succeeded := false
	defer func() { a.finish(succeeded) }()
	r := a.encodeRun(task, at)
	if r.size == 0 {
		return errNoRoom
	}
	for _, r := range a.place(r) {
		if r.at+r.size > len(a.dst) {
			return errNoRoom
		}
		a.moveIn(r)
	}
	succeeded = true
	return nil
}

// begin returns the place of a task's run, or 0 if that is not known yet.
func (a *assembly) begin(task int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running++
	if task == a.next {
		return a.end
	}
	return 0
}

// finish holds a task back while more runs are parked than tasks are running, which bounds the memory.
func (a *assembly) finish(succeeded bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failed = a.failed || !succeeded
	a.progress.Broadcast()
	for len(a.parked) > a.running && !a.failed {
		a.progress.Wait()
	}
	a.running--
}

// table returns the entries of a task's blocks.
func (a *assembly) table(task int) []byte {
	first := task * a.perTask
	return a.dst[a.length()+first*wordSize : a.length()+min(first+a.perTask, a.blocks())*wordSize]
}

// encodeRun encodes into the chunk at the offset at, or into scratch memory if at is 0.
// A run that does not fit has the size 0.
func (a *assembly) encodeRun(task, at int) run {
	src := a.src[task*a.perTask*a.blockSize:]
	src = src[:min(len(src), a.perTask*a.blockSize)]
	r, room := run{task: task}, a.dst
	if at == 0 {
		r.held = mem.Borrow(len(src) + a.perTask*a.streams(a.blockSize)*wordSize)
		room = r.held.B
	}
	e := newEncoder(a.encoding)
	defer encoders.Put(e)
	r.size = max(e.encodeBlocks(room, at, a.table(task), src)-at, 0)
	return r
}

// place parks r, and returns the runs whose places are now known.
func (a *assembly) place(r run) (placed []run) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.parked[r.task] = r
	for {
		r, ok := a.parked[a.next]
		if !ok {
			return placed
		}
		delete(a.parked, a.next)
		r.at = a.end
		a.end += r.size
		a.next++
		placed = append(placed, r)
	}
}

// moveIn copies a run to its place, unless it lies there.
func (a *assembly) moveIn(r run) {
	if r.held == nil {
		return
	}
	copy(a.dst[r.at:], r.held.B[:r.size])
	r.held.Release()
	for table := a.table(r.task); len(table) > 0; table = table[wordSize:] {
		putWord(table, word(table)+r.at)
	}
}
