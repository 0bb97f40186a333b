package zipstore

import (
	"archive/zip"
	"hash/crc32"
	"slices"
	"sort"
	"sync"
)

// pieceSum works out the CRC of a stored entry from the pieces that are read
// anyway, in any order and by any number of goroutines.
//
// A CRC is linear: that of the whole is the XOR of those of its pieces, each
// advanced over the bytes that follow it. So only the ranges seen need be kept.
type pieceSum struct {
	mu sync.Mutex
	// seen holds the sorted, disjoint ranges of each section, which keeps the lists short.
	seen      map[int64][]span
	summed    int64
	crc       uint32
	done      bool
	restTaken bool
	err       error
}

const sectionSize = 1 << 20

// span is the bytes from start up to end.
type span struct{ start, end int64 }

// add takes in the bytes p from offset off of an entry. It fails once all of the entry has been seen and is damaged.
func (s *pieceSum) add(header *zip.FileHeader, p []byte, off int64) error {
	size := int64(header.UncompressedSize64)
	var crc uint32
	var n int64
	for _, fresh := range s.claim(span{off, off + int64(len(p))}) {
		crc ^= advanceCRC(crc32.ChecksumIEEE(p[fresh.start-off:fresh.end-off]), size-fresh.end)
		n += fresh.end - fresh.start
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crc ^= crc
	s.summed += n
	if !s.done && s.summed == size {
		s.done = true
		s.seen = nil
		if s.crc != header.CRC32 {
			s.err = zip.ErrChecksum
		}
	}
	return s.err
}

// takeRest returns the sections of an entry that have unread bytes, for the caller
// to read and add. It does so once, and only when those bytes number at most
// allowance, or at most the given share of the bytes already read.
func (s *pieceSum) takeRest(size, allowance int64, share float64) (rest []span) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done || s.restTaken || size-s.summed > max(allowance, int64(share*float64(s.summed))) {
		return nil
	}
	s.restTaken = true
	for start := int64(0); start < size; start += sectionSize {
		section := span{start, min(start+sectionSize, size)}
		if !slices.Contains(s.seen[start/sectionSize], section) {
			rest = append(rest, section)
		}
	}
	return rest
}

// giveBackRest undoes takeRest for a caller that could not read the rest.
func (s *pieceSum) giveBackRest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.restTaken = false
}

// claim marks a range as seen, and returns the parts of it that were not.
func (s *pieceSum) claim(r span) (fresh []span) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done {
		return nil
	}
	if s.seen == nil {
		s.seen = map[int64][]span{}
	}
	for r.start < r.end {
		section := r.start / sectionSize
		part := span{r.start, min(r.end, (section+1)*sectionSize)}
		s.seen[section], fresh = merge(s.seen[section], part, fresh)
		r.start = part.end
	}
	return fresh
}

// merge adds r to the ranges seen, and appends to fresh the parts of r that they lacked.
func merge(seen []span, r span, fresh []span) ([]span, []span) {
	first := sort.Search(len(seen), func(i int) bool { return seen[i].end >= r.start })
	last := first
	joined := r
	at := r.start
	for ; last < len(seen) && seen[last].start <= r.end; last++ {
		old := seen[last]
		if at < old.start {
			fresh = append(fresh, span{at, old.start})
		}
		at = max(at, old.end)
		joined = span{min(joined.start, old.start), max(joined.end, old.end)}
	}
	if at < r.end {
		fresh = append(fresh, span{at, r.end})
	}
	return slices.Replace(seen, first, last, joined), fresh
}

// bytePowers holds x^(8·2^i) modulo the CRC's polynomial, with x^0 in the highest bit.
var bytePowers = func() (powers [63]uint32) {
	powers[0] = 1 << (31 - 8)
	for i := 1; i < len(powers); i++ {
		powers[i] = multiply(powers[i-1], powers[i-1])
	}
	return powers
}()

// advanceCRC returns what a piece with that CRC adds to the CRC of a whole in which n bytes follow it.
func advanceCRC(crc uint32, n int64) uint32 {
	for i := 0; n > 0; i++ {
		if n&1 != 0 {
			crc = multiply(crc, bytePowers[i])
		}
		n >>= 1
	}
	return crc
}

// multiply returns the product of two polynomials modulo that of the CRC.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.IEEE&-(b&1)
	}
	return product
}
