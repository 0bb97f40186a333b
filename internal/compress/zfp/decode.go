package zfp

import (
	"bytes"
	"fmt"
	"io"
	"math"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// maxReadRoom is the most bytes that reading a block may touch.
const maxReadRoom = (19+64*(maxCount+1)+maxCount)/8 + 4*wordSize

func decodeField[I integer, F float](dst, src []byte, skip int, f Field, m Mode) error {
	if len(src) > math.MaxInt/16 {
		return fmt.Errorf("a stream of %d bytes is too long for this machine", len(src))
	}
	var b block[I, F]
	var t tiling
	b.init(f, m)
	t.init(f)
	values := mem.Bytes(b.values[:])

	// The last blocks are read from a copy that has room after its end.
	var tail [2 * maxReadRoom]byte
	room := blockRoom(f, Mode{})
	r, end, inTail := newReader(src, skip), 8*len(src), false
	for more := true; more; more = t.next() {
		if r.pos > end {
			return io.ErrUnexpectedEOF
		}
		if from := r.pos >> 3; !inTail && len(src)-from < room {
			copy(tail[:], src[from:])
			r = newReader(tail[:], r.pos&7)
			end -= 8 * from
			inTail = true
		}
		start := r.pos
		r.pos = b.decode(r)
		r.pos = max(r.pos, start+min(m.MinBits, end+1))
		t.scatter(dst, values)
	}
	if r.pos > end {
		return io.ErrUnexpectedEOF
	}
	return checkPadding(src, len(src)-(end-r.pos)/8)
}

// checkPadding allows any bytes up to the end of a word, and a word of zeros after
// that. Those remain where a writer has cut the header off a padded stream.
func checkPadding(src []byte, used int) error {
	extra := src[min(padded(used), len(src)):]
	if len(extra) > wordSize || len(bytes.TrimLeft(extra, "\x00")) > 0 {
		return fmt.Errorf("%d bytes follow the last block", len(src)-used)
	}
	return nil
}

// decode reads the values of a block, and returns the position before its padding.
func (b *block[I, F]) decode(r reader) int {
	start, reversible := r.pos, b.mode.isReversible()
	precision, exponent, asBits := b.mode.MaxPrec, 0, false
	if b.isFloat {
		if r.take(1) == 0 {
			clear(b.values[:b.count])
			return r.pos
		}
		asBits = reversible && r.take(1) == 1
		if !asBits {
			exponent = int(r.take(exponentBits[I]())) - exponentBias[I]()
			precision = b.precision(exponent)
		}
	}
	if reversible {
		precision = int(r.take(precisionBits[I]())) + 1
	}

	end := start + min(b.mode.MaxBits, maxStatedBits)
	if end < r.pos {
		// libzfp takes a limit that the preamble has passed for none. zfpy's lowest rates are such.
		end = start + maxStatedBits
	}
	precision = min(precision, width[I]())
	if b.rank == 1 {
		r.pos = b.readLine(r, precision, end)
	} else {
		var lowest int
		r.pos, lowest = b.planes.read(r, b.count, width[I]()-1, width[I]()-precision, end)
		b.join(lowest)
	}
	if reversible {
		integrate(&b.values, b.count)
	} else {
		correlate(&b.values, b.count)
	}

	switch {
	case !b.isFloat:
	case asBits:
		b.flipNegatives()
	case reversible && exponent == -exponentBias[I]():
		clear(b.values[:b.count])
	default:
		b.toFloats(exponent)
	}
	return r.pos
}
