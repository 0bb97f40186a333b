package pco

import (
	"cmp"
	"errors"
	"fmt"
)

// batchSize is how many numbers are coded together. Only the last batch of a chunk has fewer.
const batchSize = 256

// A lane is a type that holds a latent.
type lane interface{ uint32 | uint64 }

// A mode says how latents make a number.
type mode int

const (
	classic    mode = iota // the latent is the number
	intMult                // a multiple of a base, and a remainder
	floatMult              // a multiple of a base, and an error in units of the last place
	floatQuant             // the high bits and the low ones
	dict                   // an index of 32 bits into a dictionary
)

// A chunk is the metadata of the one that is being decoded, but for the bins.
type chunk struct {
	numberType Type
	mode       mode
	base       uint64 // as a latent in intMult, as a float's bits in floatMult
	lowBits    int    // of floatQuant
	dictionary []byte // of latents
	delta      delta
}

func (c *chunk) hasSecondary() bool { return c.mode != classic && c.mode != dict }

// A latentPair is the variables of a mode, and the ordered latents that they are joined to.
type latentPair[L lane] struct {
	primary, secondary variable[L]
	joined             [batchSize]L
}

// decodeChunk fills dst from a chunk's metadata and its page.
func (d *decoder) decodeChunk(dst []byte, numberType Type) error {
	d.numberType = numberType
	if err := d.readMode(); err != nil {
		return err
	}
	bits := numberType.bits()
	if d.mode == dict {
		bits = 32
	}
	if err := d.delta.read(&d.reader, d.version, bits); err != nil {
		return err
	}
	if bits > 32 {
		return decodeLatents(d, &d.wide, dst, bits, (*decoder).joinWide)
	}
	return decodeLatents(d, &d.narrow, dst, bits, (*decoder).joinNarrow)
}

func (d *decoder) readMode() (err error) {
	bits, isFloat := d.numberType.bits(), d.numberType.Kind == 'f'
	valid := true
	d.mode = mode(d.readInt(4))
	switch d.mode {
	case classic:
	case intMult:
		if d.version == 0 {
			return errors.New("pcodec: the GCD mode of the withdrawn release 0.0.0 is not supported")
		}
		d.base = d.read(bits)
		valid = !isFloat && d.base != 0
	case floatMult:
		d.base = floatOfLatent(d.read(bits), bits)
		magnitude := d.base & (1<<(bits-1) - 1)
		valid = isFloat && magnitude != 0 && magnitude < infinity(bits)
	case floatQuant:
		d.lowBits = d.readInt(8)
		valid = isFloat && d.lowBits > 0 && d.lowBits <= mantissaBits(bits)
	case dict:
		count := d.readInt(25)
		if err := d.align(); err != nil {
			return err
		}
		d.dictionary, err = d.readBytes(count * d.numberType.Size)
	default:
		return fmt.Errorf("%w, or a newer format: unknown mode %d", ErrCorrupt, d.mode)
	}
	if !valid {
		return corrupt("mode %d or its parameter does not suit %v", d.mode, d.numberType)
	}
	return err
}

// A joiner writes a whole batch of numbers to dst, of which only the first n need be right.
type joiner[L lane] func(d *decoder, dst []byte, primary, secondary *[batchSize]L, n int) error

// decodeLatents reads the rest of a chunk whose latents have that many bits.
func decodeLatents[L lane](d *decoder, pair *latentPair[L], dst []byte, bits int, join joiner[L]) error {
	size := d.numberType.Size
	count := len(dst) / size
	if err := pair.begin(d, bits, count); err != nil {
		return err
	}
	for left := count; left > 0; left -= batchSize {
		primary, secondary, err := pair.next(d, left)
		if err != nil {
			return err
		}
		out := dst[(count-left)*size:]
		if left >= batchSize {
			err = join(d, out[:batchSize*size], primary, secondary, batchSize)
		} else {
			err = join(d, d.lastBatch[:batchSize*size], primary, secondary, left)
			copy(out, d.lastBatch[:])
		}
		if err != nil {
			return err
		}
	}
	return d.align()
}

// begin reads the bins of each variable, and then its state at the start of a page of count numbers.
func (p *latentPair[L]) begin(d *decoder, bits, count int) error {
	var errs [3]error
	if d.delta.kind == lookback {
		errs[0] = d.lookbacks.readBins(d, 32, &noDelta)
	}
	errs[1] = p.primary.readBins(d, bits, &d.delta)
	if d.hasSecondary() {
		errs[2] = p.secondary.readBins(d, bits, d.delta.ofSecondary())
	}
	if err := cmp.Or(errs[0], errs[1], errs[2], d.align()); err != nil {
		return err
	}
	if d.delta.kind == lookback {
		d.lookbacks.readState(&d.reader, count)
	}
	p.primary.readState(&d.reader, count)
	if d.hasSecondary() {
		p.secondary.readState(&d.reader, count)
	}
	return d.align()
}

// next returns the latents of the next batch, given how many numbers the page has left.
func (p *latentPair[L]) next(d *decoder, left int) (primary, secondary *[batchSize]L, err error) {
	var lookbacks *[batchSize]uint32
	if d.delta.kind == lookback {
		lookbacks, err = d.lookbacks.next(&d.reader, left-d.delta.stateSize, nil)
		if err != nil {
			return nil, nil, err
		}
	}
	primary, err = p.primary.next(&d.reader, left, lookbacks)
	if err == nil && d.hasSecondary() {
		secondary, err = p.secondary.next(&d.reader, left, lookbacks)
	}
	return primary, secondary, err
}
