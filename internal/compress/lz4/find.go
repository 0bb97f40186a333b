package lz4

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

// The finder has two ways to search.
//
// The sparse search is the usual one: probe a hash table, and stride further the longer nothing is found.
//
// Noise over a few values, as in the upper bytes of measurements, is one short match after another. Each probe
// then waits for the length of the last match, and the processor idles. The dense search cuts a stretch of input
// into lanes with a table each, and advances them in turns and without branches, so that their waits overlap.
// The matches of each batch choose the search for the next.
const (
	tableBits = 12
	hashPrime = 0x9e3779b185ebca87
	// Between shortHash and 8 bytes are hashed.
	shortHash = 5

	// sparseBatch is the number of matches after which the sparse search stops.
	sparseBatch = 64
	// A stride grows by one byte for every 1<<shift misses.
	sparseShift = 6
	denseShift  = 3
	// closeProbes is the number of single steps after a match, whatever the acceleration.
	closeProbes = 2

	// The dense search follows a sample whose matches average under denseLength bytes with under denseLiterals
	// between them, and that has at most denseValues different bytes. On other input it would lose size.
	denseLength   = 32
	denseLiterals = 2
	denseValues   = 10

	laneCount   = 4
	laneSize    = 8 << 10
	minLaneSize = 512
	// vectorMargin keeps a 32-byte comparison out of the last literals.
	vectorMargin = 32 + lastLiterals
)

// A Match says that the Length bytes from At repeat those Distance bytes earlier.
type Match struct{ At, Length, Distance uint32 }

// A table holds, by hash, the low 16 bits of the position at which some bytes were last seen.
// A stale entry does no harm: it names some other position within reach, and the bytes are compared.
type table [1 << tableBits]uint16

// A lane is the state of one part of a dense search.
type lane struct {
	at, end int
	misses  int
	count   int
}

// A scan is the state of the sparse search.
type scan struct {
	at         int // the next position to probe
	anchor     int // the end of the last match
	misses     int // since the last match
	count      int // matches in this batch
	baseStride int // shifted left by sparseShift
	multiplier uint64
}

// The assembly knows the layouts of Match, lane and scan, and the sizes of these arrays.
type finder struct {
	tables  [laneCount]table // the sparse search uses the first
	matches [laneCount][laneSize/minMatch + 1]Match
	lanes   [laneCount]lane
	batch   [laneCount][]Match
	scan
	// denseMultiplier is 0 unless the dense search comes next.
	denseMultiplier uint64
}

var finders = sync.Pool{New: func() any { return new(finder) }}

// FindMatches gives use the matches of src in batches, in order and without overlap, until use returns false.
// It reports whether it reached the end. src has at most MaxInput bytes.
//
// A match has 4 bytes or more and a distance below 64 KiB. None covers the first byte or the last five.
func FindMatches(src []byte, acceleration int, use func([]Match) bool) bool {
	f := finders.Get().(*finder)
	defer finders.Put(f)
	f.reset(acceleration)
	for f.at <= len(src)-lastMatch {
		for _, matches := range f.next(src) {
			if !use(matches) {
				return false
			}
		}
	}
	return true
}

func (f *finder) reset(acceleration int) {
	clear(f.tables[0][:])
	f.scan = scan{at: 1, baseStride: min(max(acceleration, 1), 1<<16) << sparseShift, multiplier: hashOf(shortHash)}
	f.denseMultiplier = 0
}

// hashOf returns the multiplier that hashes the first n bytes of a word.
func hashOf(n int) uint64 { return hashPrime << (64 - 8*n) }

// swap records the position at, and returns the distance to the last one with the same hash.
func (t *table) swap(src []byte, at int, multiplier uint64) int {
	return t.swapWord(binary.LittleEndian.Uint64(src[at:]), at, multiplier)
}

// next returns the next batch of matches, in order and without overlap.
func (f *finder) next(src []byte) [][]Match {
	size := min(laneSize, (len(src)-vectorMargin-f.at)/laneCount)
	batch := f.batch[:1]
	if f.denseMultiplier != 0 && size >= minLaneSize {
		f.searchDense(src, size)
		batch = f.batch[:]
	} else {
		f.searchSparse(src)
	}
	f.choose(src, batch[len(batch)-1])
	return batch
}

// choose picks the next search from a sample of the latest matches.
func (f *finder) choose(src []byte, matches []Match) {
	if f.denseMultiplier = 0; len(matches) < sparseBatch {
		return
	}
	sample := matches[len(matches)-sparseBatch:]
	matched := 0
	for _, m := range sample {
		matched += int(m.Length)
	}
	covered := src[sample[0].At:f.anchor]
	if matched < denseLength*sparseBatch && len(covered)-matched < denseLiterals*sparseBatch && hasFewValues(covered) {
		// Hashing more bytes finds longer matches, as long as there are some.
		f.denseMultiplier = hashOf(min(8, max(shortHash, matched*9/10/sparseBatch)))
	}
}

// hasFewValues reports whether b has at most denseValues values, taking those that are 64 apart as one.
func hasFewValues(b []byte) bool {
	var seen uint64
	for part := range slices.Chunk(b, 64) {
		for _, v := range part {
			seen |= 1 << (v % 64)
		}
		if bits.OnesCount64(seen) > denseValues {
			return false
		}
	}
	return true
}

func (f *finder) searchSparse(src []byte) {
	f.count = 0
	if useAssembly {
		sparseBulk(&f.scan, &f.tables[0], &f.matches[0][0], src)
	} else {
		f.sparseBulkGo(src)
	}
	t, multiplier := &f.tables[0], f.multiplier
	at, misses := f.at, f.misses
	for at <= len(src)-lastMatch && f.count < sparseBatch {
		distance := t.swap(src, at, multiplier)
		if binary.LittleEndian.Uint32(src[at:]) != binary.LittleEndian.Uint32(src[at-distance:]) || distance == 0 {
			if misses++; misses <= closeProbes {
				at++
			} else {
				at += (f.baseStride + misses) >> sparseShift
			}
			continue
		}
		end := at + MatchLength(src[:len(src)-lastLiterals], at, distance)
		for at > max(f.anchor, distance) && src[at-1] == src[at-1-distance] {
			at--
		}
		f.matches[0][f.count] = Match{uint32(at), uint32(end - at), uint32(distance)}
		f.count++
		f.anchor, at, misses = end, end, 0
		if at <= len(src)-lastMatch {
			t.swap(src, at-2, multiplier)
		}
	}
	f.at, f.misses = at, misses
	f.batch[0] = f.matches[0][:f.count]
}

// searchDense searches the next laneCount stretches of size bytes.
func (f *finder) searchDense(src []byte, size int) {
	for i := range f.lanes {
		f.lanes[i] = lane{at: f.at, end: f.at + size}
		f.at += size
		if i > 0 {
			f.tables[i] = f.tables[0]
		}
	}
	if useAssembly {
		denseBulk(&f.lanes[0], &f.tables[0], &f.matches[0][0], &src[0], f.denseMultiplier)
	} else {
		f.denseBulkGo(src)
	}
	for i, l := range f.lanes {
		matches := f.matches[i][:l.count]
		if l.count > 0 {
			// The last match may run into the next lane.
			last := &matches[l.count-1]
			if last.Length = min(last.Length, uint32(l.end)-last.At); last.Length < minMatch {
				matches = matches[:l.count-1]
			}
		}
		if n := len(matches); n > 0 {
			f.anchor = int(matches[n-1].At + matches[n-1].Length)
		}
		f.batch[i] = matches
	}
	f.tables[0] = f.tables[laneCount-1]
}

// MatchLength returns how many bytes of src from at on equal those distance bytes earlier.
func MatchLength(src []byte, at, distance int) int {
	a, b := src[at:], src[at-distance:]
	n := 0
	for ; n+8 <= len(a); n += 8 {
		if diff := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); diff != 0 {
			return n + bits.TrailingZeros64(diff)/8
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}
