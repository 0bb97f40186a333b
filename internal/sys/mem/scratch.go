package mem

import (
	"math/bits"
	"sync"
	"weak"
)

// Scratch is a borrowed buffer whose contents are arbitrary.
type Scratch struct {
	// B has the length that was asked for. Borrowers may reslice it from 0.
	B    []byte
	home *pool
	// idle stands for a large buffer in its pool, and is zero for a small one.
	idle weak.Pointer[Scratch]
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
	// A sync.Pool hides a buffer per processor from the others, which would then
	// allocate their own. Of large ones, that is more than a memory budget allows.
	mu    sync.Mutex
	large []weak.Pointer[Scratch]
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
		s = home.takeLarge()
	} else {
		s, _ = home.small.Get().(*Scratch)
	}
	if s == nil {
		s = (&Scratch{B: Aligned(size), home: home})
		if size > largeScratch {
			s.idle = weak.Make(s)
		}
	}
	s.B = s.B[:n]
	return s
}

func (p *pool) takeLarge() (s *Scratch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for last := len(p.large) - 1; last >= 0 && s == nil; last-- {
		s, p.large = p.large[last].Value(), p.large[:last]
	}
	return s
}

// Release gives the buffer back. It does nothing on nil.
func (s *Scratch) Release() {
	switch {
	case s == nil:
	case s.idle == weak.Pointer[Scratch]{}:
		s.home.small.Put(s)
	default:
		s.home.mu.Lock()
		defer s.home.mu.Unlock()
		s.home.large = append(s.home.large, s.idle)
	}
}
