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

// stretch is how many samples are tested together for being all alike, which saves their prediction.
const stretch = 8

// predict replaces each sample with its mapped difference from the one before.
func predict(samples []uint32, before, largest uint32) {
	for ; len(samples) >= stretch; samples = samples[stretch:] {
		s := (*[stretch]uint32)(samples)
		if (s[0]^before)|(s[1]^before)|(s[2]^before)|(s[3]^before)|(s[4]^before)|(s[5]^before)|(s[6]^before)|(s[7]^before) == 0 {
			*s = [stretch]uint32{}
			continue
		}
		for i, sample := range s[:] {
			s[i], before = difference(sample, before, largest), sample
		}
	}
	for i, sample := range samples {
		samples[i], before = difference(sample, before, largest), sample
	}
}

// difference maps the steps 0, -1, 1, -2, ... to 0, 1, 2, 3, ... Beyond the nearer end of the range it counts on in ones.
func difference(sample, before, largest uint32) uint32 {
	step := int64(sample) - int64(before)
	folded := uint64(step<<1 ^ step>>63)
	return uint32(min(folded, uint64(min(before, largest-before))+(folded+1)>>1))
}

// restore undoes predict.
func restore(values []uint32, before, largest uint32) {
	for ; len(values) >= stretch; values = values[stretch:] {
		v := (*[stretch]uint32)(values)
		if v[0]|v[1]|v[2]|v[3]|v[4]|v[5]|v[6]|v[7] == 0 {
			*v = [stretch]uint32{before, before, before, before, before, before, before, before}
			continue
		}
		for i, d := range v[:] {
			before = next(before, d, largest)
			v[i] = before
		}
	}
	for i, d := range values {
		before = next(before, d, largest)
		values[i] = before
	}
}

// next undoes difference.
func next(before, d, largest uint32) uint32 {
	distance := d - d>>1
	sample, fromTop := before+(d>>1^-(d&1)), largest-d
	if before < distance {
		sample = d
	}
	if before > largest-distance {
		sample = fromTop
	}
	return sample
}
