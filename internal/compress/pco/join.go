package pco

import (
	"math"

	"github.com/gozarr/zarr/internal/compress/unchecked"
	"github.com/gozarr/zarr/internal/numeric/minifloat"
)

// joinNarrow is the joiner of latents of up to 32 bits.
func (d *decoder) joinNarrow(dst []byte, primary, secondary *[batchSize]uint32, n int) error {
	ordered, bits := &d.narrow.joined, d.numberType.bits()
	switch {
	case d.mode == classic:
		ordered = primary
	case d.mode == intMult:
		joinIntMult32(ordered, primary, secondary, uint32(d.base))
	case d.mode == floatQuant:
		joinFloatQuant32(ordered, primary, secondary, d.lowBits, bits)
	case d.mode == floatMult && bits == 16:
		d.joinHalfMult(ordered[:n], primary, secondary)
	case d.mode == floatMult:
		joinFloatMult32(ordered, primary, secondary, uint32(d.base))
	case bits > 32:
		err := lookUp(d.wide.joined[:n], primary, d.dictionary, d.numberType.Size)
		store64(dst, &d.wide.joined, d.numberType)
		return err
	default:
		if err := lookUp(ordered[:n], primary, d.dictionary, d.numberType.Size); err != nil {
			return err
		}
	}
	store32(dst, ordered, d.numberType)
	return nil
}

// joinWide is the joiner of latents of 64 bits.
func (d *decoder) joinWide(dst []byte, primary, secondary *[batchSize]uint64, _ int) error {
	ordered := &d.wide.joined
	switch d.mode {
	case intMult:
		joinIntMult(ordered, primary, secondary, d.base)
	case floatQuant:
		joinFloatQuant64(ordered, primary, secondary, d.lowBits)
	case floatMult:
		joinFloatMult64(ordered, primary, secondary, d.base)
	default:
		ordered = primary
	}
	store64(dst, ordered, d.numberType)
	return nil
}

// lookUp sets dst to entries of a dictionary, each of size bytes.
func lookUp[L lane](dst []L, indices *[batchSize]uint32, dictionary []byte, size int) error {
	count := uint32(len(dictionary) / size)
	// A whole word can be loaded, since the metadata that was read after the dictionary takes 7 bytes or more.
	first := unchecked.At(dictionary[:len(dictionary)+7], 0)
	for i, index := range indices[:len(dst)] {
		if index >= count {
			return errBadIndex
		}
		dst[i] = L(first.Load64(int(index) * size))
	}
	return nil
}

var errBadIndex = corrupt("an index lies outside the dictionary")

// flips returns the bits in which a number differs from its latent: always, and also if the latent's top bit is clear.
func (t Type) flips() (always, ifLow uint64) {
	if t.Kind != 'u' {
		always = 1 << (t.bits() - 1)
	}
	if t.Kind == 'f' {
		ifLow = always - 1
	}
	return always, ifLow
}

// floatOfLatent returns the float that a latent of that many bits stands for. Latents are ordered as the floats are.
func floatOfLatent(latent uint64, bits int) uint64 {
	sign := uint64(1) << (bits - 1)
	return latent ^ (sign | (latent>>(bits-1)-1)&(sign-1))
}

func latentOfFloat(float uint64, bits int) uint64 {
	sign := uint64(1) << (bits - 1)
	return float ^ (sign | -(float>>(bits-1))&(sign-1))
}

func mantissaBits(bits int) int {
	switch bits {
	case 16:
		return 10
	case 32:
		return 23
	}
	return 52
}

func infinity(bits int) uint64 { return 1<<(bits-1) - 1<<mantissaBits(bits) }

// halfProducts caches the latents of products of float16, which are slow to compute.
// It is indexed by the primary latent, and holds the base above the product. No base is zero.
type halfProducts [1 << 16]uint32

var half, _ = minifloat.Named("float16")

func (d *decoder) joinHalfMult(dst []uint32, primary, secondary *[batchSize]uint32) {
	if d.products == nil {
		d.products = new(halfProducts)
	}
	base := uint16(d.base)
	for i, latent := range primary[:len(dst)] {
		cached := &d.products[uint16(latent)]
		if uint16(*cached>>16) != base {
			*cached = uint32(base)<<16 | uint32(latentOfFloat(uint64(halfProduct(uint16(latent), base)), 16))
		}
		dst[i] = *cached + secondary[i] + 1<<15
	}
}

func halfProduct(latent, base uint16) uint16 {
	const exact, exactBits, quiet = 1 << 11, 0x6800, 1 << 9
	sign, magnitude := ^latent&(1<<15), uint16(floatOfLatent(uint64(latent), 16))&^(1<<15)
	float := magnitude - exact + exactBits
	if magnitude < exact {
		float, _ = half.Encode(float64(magnitude))
	}
	float ^= sign
	factor := half.Decode(float)
	if math.IsNaN(factor) {
		return float | quiet
	}
	product, finite := half.Encode(factor * half.Decode(base))
	if !finite {
		return (float^base)&(1<<15) | uint16(infinity(16))
	}
	return product
}
