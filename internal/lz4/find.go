package lz4

import (
	"encoding/binary"
	"math/bits"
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

	// sparseBatch is the number of matches after which the sparse search stops.
	sparseBatch = 64
	// A stride grows by one byte for every 1<<shift misses.
	sparseShift = 6
	denseShift  = 3

	laneCount   = 4
	laneSize    = 8 << 10
	minLaneSize = 512
	// vectorMargin keeps a 32-byte comparison out of the last literals.
	vectorMargin = 32 + lastLiterals
)

var (
	HS, HD, HT, DM, DL, BK = 6, 8, 9, 32, 4, 0
)

// A match says that the length bytes from at repeat those distance bytes earlier.
type match struct{ at, length, distance uint32 }

// A table holds, by hash, the low 16 bits of the position at which some bytes were last seen.
// A stale entry does no harm: it names some other position within reach, and the bytes are compared.
type table [1 << tableBits]uint16

// A lane is the state of one part of a dense search.
type lane struct {
	at, end int
	misses  int
	count   int
}

type finder struct {
	tables  [laneCount]table // the sparse search uses the first
	matches [laneCount][laneSize/minMatch + 1]match
	lanes   [laneCount]lane
	batch   [laneCount][]match

	at         int // the next position to probe
	anchor     int // the end of the last match
	firstSkip  int
	skip       int // the stride of the sparse search, shifted left
	count      int // matches in the sparse batch
	dense      bool
	multiplier uint64 // of the dense search
}

func (f *finder) reset(acceleration int) {
	clear(f.tables[0][:])
	f.firstSkip = min(max(acceleration, 1), 1<<16) << sparseShift
	f.at, f.anchor, f.skip, f.dense = 1, 0, f.firstSkip, false
}

// hashOf returns the multiplier that hashes the first n bytes of a word.
func hashOf(n int) uint64 { return hashPrime << (64 - 8*n) }

// swap records the position at, and returns the distance to the last one with the same hash.
func (t *table) swap(src []byte, at int, multiplier uint64) int {
	entry := &t[binary.LittleEndian.Uint64(src[at:])*multiplier>>(64-tableBits)]
	distance := uint16(at) - *entry
	*entry = uint16(at)
	return int(distance)
}

// next returns the next batch of matches, in order and without overlap.
func (f *finder) next(src []byte) [][]match {
	start := f.anchor
	size := min(laneSize, (len(src)-vectorMargin-f.at)/laneCount)
	batch := f.batch[:1]
	if f.dense && size >= minLaneSize {
		f.searchDense(src, size)
		batch = f.batch[:]
	} else {
		f.searchSparse(src)
	}
	f.choose(batch[len(batch)-1], start, len(batch) > 1)
	return batch
}

// choose picks the next search from a sample of the latest matches.
func (f *finder) choose(matches []match, _ int, _ bool) {
	if f.dense = len(matches) >= sparseBatch; !f.dense {
		return
	}
	sample := matches[len(matches)-sparseBatch:]
	matched := 0
	for _, m := range sample {
		matched += int(m.length)
	}
	literals := f.anchor - int(sample[0].at) - matched
	f.dense = matched < DM*sparseBatch && literals < DL*sparseBatch/2
	f.multiplier = hashOf(min(HD, max(5, matched*HT/10/sparseBatch)))
}

func (f *finder) searchSparse(src []byte) {
	f.count = 0
	if useAssembly {
		sparseBulk(f, src)
	}
	t, multiplier := &f.tables[0], hashOf(HS)
	at, skip := f.at, f.skip
	for at <= len(src)-lastMatch && f.count < sparseBatch {
		distance := t.swap(src, at, multiplier)
		if binary.LittleEndian.Uint32(src[at:]) != binary.LittleEndian.Uint32(src[at-distance:]) || distance == 0 {
			at += skip >> sparseShift
			skip++
			continue
		}
		end := at + MatchLength(src[:len(src)-lastLiterals], at, distance)
		for at > max(f.anchor, distance) && src[at-1] == src[at-1-distance] {
			at--
		}
		f.matches[0][f.count] = match{uint32(at), uint32(end - at), uint32(distance)}
		f.count++
		f.anchor, at, skip = end, end, f.firstSkip
		if at <= len(src)-lastMatch {
			t.swap(src, at-2, multiplier)
		}
	}
	f.at, f.skip = at, skip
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
		denseBulk(f, src)
	} else {
		for i := range f.lanes {
			f.searchLane(src, i)
		}
	}
	for i, l := range f.lanes {
		matches := f.matches[i][:l.count]
		if l.count > 0 {
			// The last match may run into the next lane.
			last := &matches[l.count-1]
			if last.length = min(last.length, uint32(l.end)-last.at); last.length < minMatch {
				matches = matches[:l.count-1]
			}
		}
		if n := len(matches); n > 0 {
			f.anchor = int(matches[n-1].at + matches[n-1].length)
		}
		f.batch[i] = matches
	}
	f.tables[0] = f.tables[laneCount-1]
}

func (f *finder) searchLane(src []byte, i int) {
	l, t, matches := f.lanes[i], &f.tables[i], &f.matches[i]
	src = src[:l.end+32]
	for l.at < l.end {
		distance := t.swap(src, l.at, f.multiplier)
		if length := MatchLength(src, l.at, distance); length >= minMatch && distance != 0 {
			matches[l.count] = match{uint32(l.at), uint32(length), uint32(distance)}
			l.count++
			l.at += length
			l.misses = 0
		} else {
			l.at += 1 + l.misses>>denseShift
			l.misses++
		}
	}
	f.lanes[i] = l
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
