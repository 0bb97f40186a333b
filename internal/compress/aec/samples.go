package aec

import (
	"encoding/binary"
	"math/bits"
)

// load fills samples from their bytes.
func (p *Params) load(samples []uint32, src []byte) {
	size := p.SampleSize()
	switch size {
	case 1:
		for i, b := range src[:len(samples)] {
			samples[i] = uint32(b)
		}
	case 2:
		for i := range samples {
			samples[i] = uint32(binary.LittleEndian.Uint16(src[2*i : 2*i+2]))
		}
	case 3:
		for i := range samples {
			samples[i] = uint32(src[3*i]) | uint32(src[3*i+1])<<8 | uint32(src[3*i+2])<<16
		}
	default:
		for i := range samples {
			samples[i] = binary.LittleEndian.Uint32(src[4*i : 4*i+4])
		}
	}
	p.swap(samples, size)
}

// store undoes load, and spoils samples.
func (p *Params) store(dst []byte, samples []uint32) {
	size := p.SampleSize()
	p.swap(samples, size)
	switch size {
	case 1:
		dst = dst[:len(samples)]
		for i, v := range samples {
			dst[i] = byte(v)
		}
	case 2:
		for i, v := range samples {
			binary.LittleEndian.PutUint16(dst[2*i:2*i+2], uint16(v))
		}
	case 3:
		for i, v := range samples {
			dst[3*i], dst[3*i+1], dst[3*i+2] = byte(v), byte(v>>8), byte(v>>16)
		}
	default:
		for i, v := range samples {
			binary.LittleEndian.PutUint32(dst[4*i:4*i+4], v)
		}
	}
}

// swap reverses the bytes of big-endian samples.
func (p *Params) swap(samples []uint32, size int) {
	if !p.BigEndian || size == 1 {
		return
	}
	unused := uint(32-8*size) & 31
	for i, v := range samples {
		samples[i] = bits.ReverseBytes32(v) >> unused
	}
}

// makeUnsigned adds the bias to loaded samples, and reports whether all then fit their bits.
func (p *Params) makeUnsigned(samples []uint32) bool {
	bias, stored := p.bias(), uint32(uint64(1)<<(8*p.SampleSize())-1)
	if bias == 0 && stored == p.largest() {
		return true
	}
	var seen uint32
	for i, v := range samples {
		v = (v + bias) & stored
		samples[i] = v
		seen |= v
	}
	return seen <= p.largest()
}

// predict replaces each sample with its mapped difference from the one before. The differences
// 0, -1, 1, -2, ... become 0, 1, 2, 3, ..., and beyond the nearer end of the range they count on in ones.
func predict(samples []uint32, before, largest uint32) {
	for i, v := range samples {
		step := int64(v) - int64(before)
		folded := uint64(step<<1 ^ step>>63)
		// The other candidate is the distance from that nearer end.
		far := v
		if before > largest>>1 {
			far = largest - v
		}
		samples[i] = uint32(min(folded, max(uint64(far), 2*uint64(min(before, largest-before)))))
		before = v
	}
}

// restore undoes predict, and takes off a bias.
func restore(values []uint32, before, largest, bias uint32) {
	for i, d := range values {
		distance := d - d>>1
		sample, fromTop := before+(d>>1^-(d&1)), largest-d
		if before < distance {
			sample = d
		}
		if before > largest-distance {
			sample = fromTop
		}
		values[i] = sample - bias
		before = sample
	}
}
