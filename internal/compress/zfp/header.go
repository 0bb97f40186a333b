package zfp

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// Header says what stands before the blocks of a stream.
type Header int

// The headers in use.
const (
	NoHeader   Header = iota
	ModeHeader        // the signature and the mode
	FullHeader        // the signature, the field and the mode
)

const (
	signature     = 'z' | 'f'<<8 | 'p'<<16
	version       = 5
	shapeBits     = 48
	maxHeaderBits = 32 + 4 + shapeBits + 64
	// maxStatedBits is the largest MinBits or MaxBits that a header holds.
	maxStatedBits = 1 << 15
)

// A mode has a code of 12 bits. These begin its ranges. After the last, the four parameters are spelled out.
const (
	codeBits       = 12
	codePrecision  = 2048
	codeReversible = codePrecision + 128
	codeAccuracy   = codeReversible + 1
	codeExpert     = 1<<codeBits - 1
	expertExpBias  = 16495
)

// maxExtent returns the longest axis that a header holds. libzfp reads only 32 bits of a single one.
func maxExtent(rank int) int64 { return 1 << min(shapeBits/rank, 32) }

func (h Header) write(w writer, f Field, m Mode) writer {
	if h == NoHeader {
		return w
	}
	w = w.put(signature|version<<24, 32)
	if h == FullHeader {
		w = w.put(uint64(f.Type), 2)
		w = w.put(uint64(len(f.Shape)-1), 2)
		for _, n := range slices.Backward(f.Shape) {
			w = w.put(uint64(n-1), shapeBits/len(f.Shape))
		}
	}
	code := m.code()
	w = w.put(uint64(code), codeBits)
	if code == codeExpert {
		w = w.put(uint64(max(m.MinBits, 1)-1), 15)
		w = w.put(uint64(min(m.MaxBits, maxStatedBits)-1), 15)
		w = w.put(uint64(m.MaxPrec-1), 7)
		w = w.put(uint64(min(max(m.MinExp, -expertExpBias), 1<<15-1-expertExpBias)+expertExpBias), 15)
	}
	return w
}

func (m Mode) code() int {
	anySize := m.MinBits <= 1 && m.MaxBits >= anyBits
	switch allPlanes := m.MaxPrec == anyPrec; {
	case m == FixedPrecision(anyPrec), m == FixedAccuracy(0):
		return codeExpert
	case m.MinBits == m.MaxBits && m.MaxBits <= codePrecision && allPlanes && m.MinExp == anyExp:
		return m.MaxBits - 1
	case anySize && m.MinExp == anyExp:
		return codePrecision + m.MaxPrec - 1
	case anySize && allPlanes && m.isReversible():
		return codeReversible
	case anySize && allPlanes && m.MinExp < codeExpert-codeAccuracy+anyExp:
		return codeAccuracy + m.MinExp - anyExp
	}
	return codeExpert
}

// ErrSignature reports bytes that do not begin as a header does.
var ErrSignature = errors.New("the signature of zfp is missing")

// Read returns what the header at the start of src states, and its length in bits.
// What a header of this kind does not state is returned as it was given.
func (h Header) Read(src []byte, f Field, m Mode) (_ Field, _ Mode, bits int, err error) {
	if h == NoHeader {
		return f, m, 0, nil
	}
	var start [maxHeaderBits/8 + 2*wordSize]byte
	copy(start[:], src)
	r := newReader(start[:], 0)
	if r.take(24) != signature {
		return f, m, 0, ErrSignature
	}
	stated := r.take(8)
	if h == FullHeader {
		f.Type = Type(r.take(2))
		f.Shape = make([]int, r.take(2)+1)
		for axis := range slices.Backward(f.Shape) {
			f.Shape[axis] = int(min(r.take(shapeBits/len(f.Shape))+1, math.MaxInt))
		}
	}
	m = readMode(&r)
	switch {
	case (r.pos+7)/8 > len(src):
		return f, m, 0, io.ErrUnexpectedEOF
	case stated != version:
		return f, m, 0, fmt.Errorf("the stream has version %d of zfp's format, not %d", stated, version)
	}
	return f, m, r.pos, m.Check()
}

func readMode(r *reader) Mode {
	m := FixedPrecision(anyPrec)
	switch code := int(r.take(codeBits)); {
	case code < codePrecision:
		m.MinBits, m.MaxBits = code+1, code+1
	case code < codeReversible:
		m.MaxPrec = code - codePrecision + 1
	case code == codeReversible:
		m = Reversible()
	case code < codeExpert:
		m.MinExp = code - codeAccuracy + anyExp
	default:
		m.MinBits = int(r.take(15)) + 1
		m.MaxBits = int(r.take(15)) + 1
		m.MaxPrec = int(r.take(7)) + 1
		m.MinExp = int(r.take(15)) - expertExpBias
	}
	return m
}
