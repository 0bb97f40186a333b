package pco

import (
	"encoding/binary"
	"math"

	"github.com/gozarr/zarr/internal/compress/unchecked"
)

// These are the loops over a batch, in Go. Those that read take and return a position in bits.
// The bits of a batch cannot reach beyond batchReach, since readBins limits those of each latent.

// bitsAt returns at least wordBits bits.
func bitsAt(src *[batchReach]byte, pos int) uint64 {
	return unchecked.At(src[:], 0).Load64(pos>>3) >> (pos & 7)
}

// masks[n] has the low n bits set. A load is quicker than a shift by a variable.
var masks = func() (m [256]uint64) {
	for n := range m {
		m[n] = 1<<n - 1
	}
	return m
}()

// readSymbolsGo sets s.entries[from:to], where from is a multiple of interleaved.
func readSymbolsGo(s *symbols, src *[batchReach]byte, pos, from, to int) int {
	table, entries := s.table, s.entries[from:to]
	s0, s1, s2, s3 := s.states[0], s.states[1], s.states[2], s.states[3]
	for ; len(entries) >= interleaved; entries = entries[interleaved:] {
		word := bitsAt(src, pos)
		e := table[s0]
		entries[0] = e
		s0 = e.nextState() + uint(word&masks[uint8(e)])
		word >>= e & 63
		used := e
		e = table[s1]
		entries[1] = e
		s1 = e.nextState() + uint(word&masks[uint8(e)])
		word >>= e & 63
		used += e
		e = table[s2]
		entries[2] = e
		s2 = e.nextState() + uint(word&masks[uint8(e)])
		word >>= e & 63
		used += e
		e = table[s3]
		entries[3] = e
		s3 = e.nextState() + uint(word&masks[uint8(e)])
		pos += int((used + e).stateBits())
	}
	s.states = [interleaved]uint{s0, s1, s2, s3}
	// Only the last batch has more, and after it the states are not needed.
	for i := range entries {
		entries[i] = table[s.states[i]]
		pos += int(entries[i].stateBits())
	}
	return pos
}

func readOffsets32Go(dst *[batchSize]uint32, s *symbols, src *[batchReach]byte, pos, from, to int) int {
	out := dst[from:to]
	for i, e := range s.entries[from:to] {
		out[i] = e.lower() + uint32(bitsAt(src, pos)&masks[e.offsetBits()])
		pos += int(e.offsetBits())
	}
	return pos
}

func readOffsets64Go(dst *[batchSize]uint64, s *symbols, src *[batchReach]byte, pos, from, to int) int {
	out, lowers := dst[from:to], s.lowers
	for i, e := range s.entries[from:to] {
		word := bitsAt(src, pos)
		if e.offsetBits() > wordBits {
			word |= bitsAt(src, pos+32) << 32
		}
		out[i] = lowers[e.lower()] + word&masks[e.offsetBits()]
		pos += int(e.offsetBits())
	}
	return pos
}

// accumulateGo sets each latent of dst to sum plus those before it in src, and returns the total. dst may be src.
func accumulateGo[L lane](dst, src *[batchSize]L, sum L) L {
	for i := 0; i < batchSize-3; i += 4 {
		a, b, c, d := src[i], src[i+1], src[i+2], src[i+3]
		dst[i] = sum
		dst[i+1] = sum + a
		dst[i+2] = sum + a + b
		dst[i+3] = sum + a + b + c
		sum += a + b + c + d
	}
	return sum
}

func joinIntMult[L lane](dst, primary, secondary *[batchSize]L, base L) {
	for i := 0; i < batchSize-1; i += 2 {
		dst[i] = primary[i]*base + secondary[i]
		dst[i+1] = primary[i+1]*base + secondary[i+1]
	}
}

func joinFloatQuantGo[L lane](dst, primary, secondary *[batchSize]L, lowBits, bits int) {
	sign, step := L(1)<<(bits-1), L(1)<<lowBits
	for i := range dst {
		high, low := primary[i]*step, secondary[i]
		if high&sign == 0 {
			low = step - 1 - low // the low bits are stored as they stand in the float
		}
		dst[i] = high + low
	}
}

// The primary latent of floatMult is a sign and a magnitude. The magnitude counts the whole numbers that the
// type holds, so beyond those that are exact it steps through all floats, up to infinity and the NaNs.
// Processors differ in the NaN that a product gives. The format's is the factor, made quiet.

func joinFloatMult32Go(dst, primary, secondary *[batchSize]uint32, base uint32) {
	const exact, exactBits, quiet, top = 1 << 24, 0x4b800000, 1 << 22, 1 << 31
	for i, latent := range primary {
		magnitude := (latent ^ uint32(^int32(latent)>>31)) &^ top
		var product uint32
		if magnitude < exact {
			product = math.Float32bits(float32(int32(magnitude))*math.Float32frombits(base)) ^ ^latent&top
		} else if float := (magnitude - exact + exactBits) ^ ^latent&top; float&^top > uint32(infinity(32)) {
			product = float | quiet
		} else {
			product = math.Float32bits(math.Float32frombits(float) * math.Float32frombits(base))
		}
		dst[i] = (product ^ uint32(int32(product)>>31)&^top) + secondary[i]
	}
}

func joinFloatMult64Go(dst, primary, secondary *[batchSize]uint64, base uint64) {
	const exact, exactBits, quiet, top = 1 << 53, 0x4340 << 48, 1 << 51, 1 << 63
	for i, latent := range primary {
		magnitude := (latent ^ uint64(^int64(latent)>>63)) &^ top
		var product uint64
		if magnitude < exact {
			product = math.Float64bits(float64(int64(magnitude))*math.Float64frombits(base)) ^ ^latent&top
		} else if float := (magnitude - exact + exactBits) ^ ^latent&top; float&^top > infinity(64) {
			product = float | quiet
		} else {
			product = math.Float64bits(math.Float64frombits(float) * math.Float64frombits(base))
		}
		dst[i] = (product ^ uint64(int64(product)>>63)&^top) + secondary[i]
	}
}

// store32Go writes the numbers that a batch of ordered latents stands for.
func store32Go(dst []byte, ordered *[batchSize]uint32, t Type) {
	always, ifLow := t.flips()
	switch t.Size {
	case 1:
		out := (*[batchSize]byte)(dst)
		for i, latent := range ordered {
			out[i] = byte(latent) ^ byte(always)
		}
	case 2:
		out := (*[2 * batchSize]byte)(dst)
		for i, latent := range ordered {
			flips := uint16(always) | uint16(^int16(latent)>>15)&uint16(ifLow)
			binary.LittleEndian.PutUint16(out[2*i:], uint16(latent)^flips)
		}
	default:
		out := (*[4 * batchSize]byte)(dst)
		for i, latent := range ordered {
			flips := uint32(always) | uint32(^int32(latent)>>31)&uint32(ifLow)
			binary.LittleEndian.PutUint32(out[4*i:], latent^flips)
		}
	}
}

func store64Go(dst []byte, ordered *[batchSize]uint64, t Type) {
	always, ifLow := t.flips()
	out := (*[8 * batchSize]byte)(dst)
	for i, latent := range ordered {
		flips := always | uint64(^int64(latent)>>63)&ifLow
		binary.LittleEndian.PutUint64(out[8*i:], latent^flips)
	}
}
