package mem

import (
	"math/bits"
	"sync"
)

// Scratch is a borrowed buffer whose contents are arbitrary.
type Scratch struct {
	// B has the length that was asked for. Borrowers may reslice it from 0.
	B     []byte
	home  *pool
	large bool
}

const (
	minScratch = 512
	// Sizes are rounded up to one of four steps in each power of two.
	stepBits     = 2
	largeScratch = 4 << 20
)

// pool holds the idle buffers of one size, until the collector takes them.
type pool struct {
	small sync.Pool
	large Pool[Scratch]
}

var pools [64 << stepBits]pool

// Borrow returns a buffer of n bytes, to be given back with Release.
func Borrow(n int) *Scratch {
	last := uint(max(n, minScratch) - 1)
	shift := bits.Len(last) - 1 - stepBits
	steps := last >> shift
	home, size := &pools[shift<<stepBits|int(steps&(1<<stepBits-1))], int(steps+1)<<shift
	var s *Scratch
	if size > largeScratch {
		s = home.large.Get()
	} else {
		s, _ = home.small.Get().(*Scratch)
	}
	if s == nil {
		s = &Scratch{B: Aligned(size), home: home, large: size > largeScratch}
	}
	s.B = s.B[:n]
	return s
}

// Release gives the buffer back. It does nothing on nil.
func (s *Scratch) Release() {
	switch {
	case s == nil:
	case s.large:
		s.home.large.Put(s)
	default:
		s.home.small.Put(s)
	}
}
