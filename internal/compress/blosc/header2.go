package blosc

import (
	"errors"
	"fmt"
)

// A Blosc2 chunk extends the header to 32 bytes. These list up to six filters, and may say that the chunk
// is one value throughout, or that a dictionary follows the table. A stream may be a run of one byte.

const (
	extendedSize = 32
	// flagsExtended are the flags of both shuffles, which together mark an extended header.
	flagsExtended = flagByteShuffle | flagBitShuffle
	flagDelta     = flagReserved

	alphaVersion  = 3 // which had a filter fewer
	stableVersion = 5

	maxFilters    = 6
	maxDictionary = 128 << 10
)

// The offsets of the fields of an extended header.
const (
	atFilters    = 16
	atCompressor = 22
	atParameters = 24
	atMoreFlags  = 30
	atFlags      = 31
)

// The flags at atFlags. Three bits from specialShift on are a special.
const (
	flagDictionary   = 0x01
	flagLazy         = 0x08
	flagInstrumented = 0x80
	specialShift     = 4
)

// A special is a kind of chunk that has no blocks.
type special byte

const (
	notSpecial special = iota
	allZero
	allNaN
	allValue      // which follows the header
	uninitialized // which is read as zeros
)

// An extension is what a Blosc2 chunk adds to a header. It is zero for Blosc 1.
type extension struct {
	blosc2     bool
	extra      int // bytes of the header
	special    special
	dictionary bool
	// pipeline lists the filters in the order of decoding, unless the flags of Blosc 1 can describe them.
	pipeline [maxFilters]filter
}

// ErrUnsupported is wrapped by the errors for a valid chunk that needs a plugin or a feature that is lacking.
var ErrUnsupported = errors.New("blosc: unsupported")

// plugins are the names of the registered compressors, which are numbered from 32.
var plugins = map[byte]string{
	32: "ndlz", 33: "zfp_acc", 34: "zfp_prec", 35: "zfp_rate", 36: "openhtj2k", 37: "grok", 38: "openzl", 39: "j2k", 40: "htj2k",
}

func errPlugin(kind string, id byte, names map[byte]string) error {
	if name, known := names[id]; known {
		return fmt.Errorf("%w %s plugin %d, %s", ErrUnsupported, kind, id, name)
	}
	return fmt.Errorf("%w %s plugin %d", ErrUnsupported, kind, id)
}

// parseHeader2 is parseHeader for a chunk of either version.
func parseHeader2(b []byte, chunkSize int) (header, error) {
	if len(b) < headerSize || b[0] == formatVersion {
		return parseHeader(b, chunkSize)
	}
	h := header{flags: b[2], typeSize: int(b[3]), size: word(b[4:]), blockSize: word(b[8:])}
	h.blosc2 = true
	switch stated := word(b[12:]); {
	case b[0] < alphaVersion:
		return h, corrupt("format version %d is not that of Blosc2", b[0])
	case stated != chunkSize:
		return h, corrupt("the header states %d stored bytes, but there are %d", stated, chunkSize)
	case h.size < 0 || h.size > MaxInput2:
		return h, corrupt("decoded size %d is out of range", uint32(h.size))
	case h.typeSize == 0 || h.blockSize <= 0:
		return h, corrupt("block size %d does not suit type size %d", h.blockSize, h.typeSize)
	}
	h.blockSize = max(min(h.blockSize, h.size), 1)
	filters, err := h.readExtension(b)
	switch {
	case err != nil:
		return h, err
	case h.special != notSpecial:
		return h, h.checkSpecial(chunkSize - extendedSize)
	case h.stored() && h.size != chunkSize-h.length():
		return h, corrupt("an uncompressed chunk states %d bytes, but holds %d", h.size, chunkSize-h.length())
	case h.stored():
		return h, nil
	case h.format() == formatPlugin && h.extra > 0:
		return h, errPlugin("compressor", b[atCompressor], plugins)
	case h.format() >= formatCount || h.dictionary && h.format() != formatLZ4 && h.format() != formatZstd:
		return h, corrupt("unknown compressor %d, or a dictionary that it does not take", h.format())
	case h.blockSize%h.streams(h.blockSize) != 0:
		return h, corrupt("block size %d does not suit type size %d", h.blockSize, h.typeSize)
	case h.blocks() > (chunkSize-h.length())/(2*wordSize):
		return h, corrupt("%d stored bytes cannot hold %d in blocks of %d", chunkSize, h.size, h.blockSize)
	}
	err = h.setPipeline(filters)
	return h, err
}

// readExtension returns the filters, in the order of encoding.
func (h *header) readExtension(b []byte) (filters [maxFilters]filter, err error) {
	if h.flags&flagsExtended != flagsExtended {
		if h.flags&flagDelta != 0 {
			filters[0].id = filterDelta
		}
		filters[1].id = [...]byte{flagByteShuffle: filterShuffle, flagBitShuffle: filterBitShuffle}[h.flags&flagsExtended]
		return filters, nil
	}
	if len(b) < extendedSize {
		return filters, corrupt("%d bytes are too few for a header", len(b))
	}
	for i := range filters {
		filters[i] = filter{b[atFilters+i], b[atParameters+i]}
	}
	if b[0] == alphaVersion {
		filters[maxFilters-1] = filter{}
	}
	h.extra = extendedSize - headerSize
	h.special = special(b[atFlags] >> specialShift & 7)
	h.dictionary = b[atFlags]&flagDictionary != 0
	switch {
	case b[atMoreFlags]&1 != 0:
		err = fmt.Errorf("%w blocks of variable length", ErrUnsupported)
	case b[atMoreFlags] != 0 || b[atFlags]&(flagLazy|flagInstrumented) != 0:
		err = fmt.Errorf("%w flags %#x", ErrUnsupported, b[atMoreFlags:extendedSize])
	}
	return filters, err
}

// checkSpecial is given how many bytes follow the header.
func (h header) checkSpecial(rest int) error {
	valid := rest == 0 && h.special <= uninitialized
	switch h.special {
	case allNaN:
		valid = valid && (h.typeSize == 4 || h.typeSize == 8) && h.size%h.typeSize == 0
	case allValue:
		valid = rest > 0 && h.size%rest == 0
	}
	if !valid {
		return corrupt("a special chunk of kind %d does not suit its sizes", h.special)
	}
	return nil
}

// setPipeline leaves out the filters that need no undoing. A lone shuffle becomes a flag, as in Blosc 1.
func (h *header) setPipeline(filters [maxFilters]filter) error {
	steps := h.pipeline[:0]
	for i := range filters {
		f := filters[maxFilters-1-i]
		if f.size == 0 || f.id == filterBitShuffle || f.id == filterDelta {
			f.size = byte(h.typeSize)
		}
		switch f.id {
		case filterNone, filterTruncate, filterTruncateInts:
		case filterShuffle, filterBitShuffle, filterDelta, filterOldByteDelta, filterByteDelta:
			steps = append(steps, f)
		default:
			return errPlugin("filter", f.id, filterPlugins)
		}
	}
	h.flags &^= flagsExtended
	switch h.pipeline {
	case [maxFilters]filter{{filterShuffle, byte(h.typeSize)}}:
		h.flags |= flagByteShuffle
		clear(steps)
	case [maxFilters]filter{{filterBitShuffle, byte(h.typeSize)}}:
		h.flags |= flagBitShuffle
		clear(steps)
	}
	return nil
}

// putExtension makes the header of Blosc 1 in b one of Blosc2, with the one filter that an encoder applies.
func (h header) putExtension(b []byte) {
	b[0] = stableVersion
	b[2] |= flagsExtended
	clear(b[headerSize:extendedSize])
	last := &b[atFilters+maxFilters-1]
	switch {
	case h.flags&flagByteShuffle != 0:
		*last = filterShuffle
	case h.flags&flagBitShuffle != 0:
		*last = filterBitShuffle
	case h.flags&flagDelta != 0:
		*last = filterDelta
	}
	b[atCompressor] = [...]byte{formatLZ4: 1, formatZlib: 4, formatZstd: 5}[h.format()]
}
