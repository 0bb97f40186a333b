package pipeline

// Reads that are in flight together on one array decode a chunk once between them.
//
// Each read lists itself in the array's activeReads, with a state for each of its chunks. A worker
// claims a chunk of its own read, and then looks for other reads that have not claimed that chunk.
// It marks the chunk as promised in them, decodes it, and copies each read's part into that read's
// memory. No decoded chunk outlives the task that decoded it.
//
// A promise is only a hint. A read puts off its promised chunks, and in a second pass decodes those
// that have still not arrived. So no read waits for another's store or codec, or sees its errors.
// A read waits only for copies into its own memory that have begun.
//
// Values are never stale, since a worker serves only the reads that were listed before it began to
// load the chunk. A shard is opened earlier than that, and its chunks must all come from one version.
// So a read takes chunks from only one version of a shard, and it still opens the shard itself.
// If it then finds another version, it reads all of its part again.

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
)

const (
	// minSharedBytes and maxActiveReads keep the search for other reads much cheaper than decoding a chunk.
	minSharedBytes = 32 << 10
	maxActiveReads = 64
	// maxSharedChunks bounds the memory for the states of one read.
	maxSharedChunks = 1 << 18
	// minYieldingBytes is how much a read must decode to be worth a turn of the Go scheduler.
	minYieldingBytes = 2 << 20
)

// sharedChunkBytes returns the decoded size of the chunks that reads share, or 0 if they share none.
// Reads of a remote store share none, since putting off a chunk would cost a round trip.
func (p *Pipeline) sharedChunkBytes() int {
	c := p.chain
	if c.isPlainShard() && c.order == nil && p.regular {
		c = c.shard.inner
	}
	if p.GeneralPath || p.traits.Remote || c.shard != nil || c.isRaw() || c.bytes < minSharedBytes {
		return 0
	}
	return c.bytes
}

// activeReads lists the reads in flight that share chunks.
type activeReads struct {
	mu sync.Mutex
	// list is replaced and never modified, so that workers need no lock.
	list atomic.Pointer[[]*activeRead]
}

func (a *activeReads) load() []*activeRead {
	if list := a.list.Load(); list != nil {
		return *list
	}
	return nil
}

// add reports false if the list is full.
func (a *activeReads) add(r *activeRead) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	list := a.load()
	if len(list) == maxActiveReads {
		return false
	}
	a.list.Store(new(append(slices.Clip(list), r)))
	return true
}

func (a *activeReads) remove(r *activeRead) {
	a.mu.Lock()
	defer a.mu.Unlock()
	list := slices.DeleteFunc(slices.Clone(a.load()), func(other *activeRead) bool { return other == r })
	a.list.Store(&list)
}

// The states of a chunk in a read. Another read may deliver one that is below chunkClaimed.
const (
	chunkWanted uint32 = iota
	chunkPromised
	chunkDeferred
	chunkClaimed
	chunkDelivered
)

// The version of a shard in a read is the id of a cachedIndex, or one of these.
const (
	anyVersion uint64 = 0
	noVersion  uint64 = 1<<64 - 1
)

// activeRead is what the workers of other reads see of a read. They may hold it after the read has ended.
type activeRead struct {
	list *activeReads
	// chunks is the read cut into innermost chunks, and states has an entry for each.
	chunks *grid.Plan
	states []atomic.Uint32
	// shards is the read cut into shards, and versions has an entry for each. Both are nil without sharding.
	shards   *grid.Plan
	versions []atomic.Uint64

	// copying is held for reading during a copy into the read's memory.
	copying sync.RWMutex
	// job is nil once the read has ended. It is guarded by copying.
	job *job
	// unfinished counts the copies that have begun and not ended.
	unfinished atomic.Int32
}

// join lists a read whose plan is its stored objects. It returns nil if the read shares nothing.
func (c *call) join() *activeRead {
	chunkBytes := c.p.sharedChunkBytes()
	sharded := c.p.chain.shard != nil
	// Points would have to be sorted a second time.
	if chunkBytes == 0 || sharded && c.part.Points {
		return nil
	}
	chunks := &c.plan
	if sharded {
		chunks = &c.innerPlan
		chunks.Split(c.part, c.p.innerGrid)
	}
	// A read of one chunk would claim it at once.
	count := chunks.Len()
	if count < 2 || count > maxSharedChunks {
		return nil
	}
	r := &activeRead{list: &c.p.reads, chunks: chunks.Clone(), states: make([]atomic.Uint32, count), job: &c.job}
	if sharded {
		r.shards = c.plan.Clone()
		r.versions = make([]atomic.Uint64, c.plan.Len())
	}
	if !r.list.add(r) {
		return nil
	}
	// Reads that wait for a processor are not listed yet. This lets them list themselves before the work starts.
	if len(r.list.load()) > 1 && count >= minYieldingBytes/chunkBytes {
		runtime.Gosched()
	}
	return r
}

// leave ends the copies into the read's memory. It may be called again.
func (r *activeRead) leave() {
	r.copying.Lock()
	listed := r.job != nil
	r.job = nil
	r.copying.Unlock()
	if listed {
		r.list.remove(r)
	}
}

// passes runs a loop over some of a read's chunks: once, and again if it has put any off.
type passes struct {
	second   bool
	deferred atomic.Bool
}

func (p *passes) run(loop func() error) error {
	p.second = false
	p.deferred.Store(false)
	if err := loop(); err != nil || !p.deferred.Load() {
		return err
	}
	p.second = true
	return loop()
}

// claim reports whether this pass must decode the chunk at coords, which is one of the read's.
// A first pass also decodes what is claimed already, since a shard's read may start again.
func (r *activeRead) claim(coords []int, p *passes) bool {
	n, _ := r.chunks.Find(coords)
	state := &r.states[n]
	if p.second {
		return state.CompareAndSwap(chunkDeferred, chunkClaimed)
	}
	if state.CompareAndSwap(chunkWanted, chunkClaimed) {
		return true
	}
	state.CompareAndSwap(chunkPromised, chunkDeferred)
	now := state.Load()
	if now == chunkDeferred {
		p.deferred.Store(true)
	}
	return now == chunkClaimed
}

// shardVersion is one version of the shard at coords.
type shardVersion struct {
	coords []int
	id     uint64
}

// accepts reports whether the read takes chunks from this version of one of its shards.
// The first version that it is asked about is the one that it takes.
func (r *activeRead) accepts(shard shardVersion) bool {
	if r.shards == nil {
		return true
	}
	n, _ := r.shards.Find(shard.coords)
	r.versions[n].CompareAndSwap(anyVersion, shard.id)
	return r.versions[n].Load() == shard.id
}

// refuseShard ends the copies from the shard at coords. The read must then decode all of its part of it.
// It does nothing if r is nil or the array has no shards.
func (r *activeRead) refuseShard(coords []int) {
	if r == nil || r.shards == nil {
		return
	}
	n, _ := r.shards.Find(coords)
	r.copying.Lock()
	defer r.copying.Unlock()
	r.versions[n].Store(noVersion)
}

// sharesShard reports whether another read wants the shard at coords, or has offered chunks of it. r may be nil.
func (r *activeRead) sharesShard(coords []int) bool {
	if r == nil {
		return false
	}
	n, _ := r.shards.Find(coords)
	if r.versions[n].Load() != anyVersion {
		return true
	}
	return slices.ContainsFunc(r.list.load(), func(other *activeRead) bool {
		_, wanted := other.shards.Find(coords)
		return wanted && other != r
	})
}

// recipient is another read that wants a chunk, which is its piece n.
type recipient struct {
	read  *activeRead
	n     int
	shard shardVersion
}

// promise appends the reads that still want the chunk at coords. It must follow the claim of the
// chunk, and come before the chunk is opened or, if it lies in a shard, before its bytes are read.
func (r *activeRead) promise(to []recipient, coords []int, shard shardVersion) []recipient {
	for _, other := range r.list.load() {
		if other == r {
			continue
		}
		n, wanted := other.chunks.Find(coords)
		if wanted && other.states[n].Load() < chunkClaimed && other.accepts(shard) {
			other.states[n].CompareAndSwap(chunkWanted, chunkPromised)
			to = append(to, recipient{other, n, shard})
		}
	}
	return to
}

// deliver copies the recipient's part from a whole chunk that c has decoded, unless it is too late. It never waits.
func (to recipient) deliver(c *chain, chunk strided.Elements) {
	r := to.read
	if !r.copying.TryRLock() {
		return
	}
	defer r.copying.RUnlock()
	if r.job == nil || !r.accepts(to.shard) || !r.markDelivered(to.n) {
		return
	}
	r.unfinished.Add(1)
	w := getWorker()
	defer w.release()
	r.chunks.Piece(to.n, &w.piece)
	r.job.deliver(w, &c.form, w.permute(w.piece.Part, c.order), chunk, 0, false)
	r.unfinished.Add(-1)
}

// markDelivered reports false if chunk n is claimed, or delivered already.
func (r *activeRead) markDelivered(n int) bool {
	for {
		state := r.states[n].Load()
		if state >= chunkClaimed {
			return false
		}
		if r.states[n].CompareAndSwap(state, chunkDelivered) {
			return true
		}
	}
}
