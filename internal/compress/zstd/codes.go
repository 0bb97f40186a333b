package zstd

// A sequence has three fields, each coded as a symbol and some extra bits.
// They are numbered in the order of their tables in a block.
const (
	fieldLiterals = iota
	fieldOffset
	fieldMatch
	fields
)

// How a block gives the table of a field.
const (
	modePredefined = iota
	modeRLE
	modeDescribed
	modeRepeat
)

// Types of literals section.
const (
	literalsRaw = iota
	literalsRLE
	literalsHuffman
	literalsTreeless
)

const (
	minMatch       = 3
	minTableLog    = 5
	maxTableLog    = 9
	maxSymbols     = 64 // of an FSE table, rounded up to a power of two
	maxCodeLength  = 11 // of a Huffman code
	maxWeightLog   = 6  // of the FSE table for Huffman weights
	longSequences  = 0x7F00
	directWeights  = 128 // a tree description from this byte on holds plain weights
	jumpTableBytes = 6
)

// initialRepeats are the repeat offsets at the start of a frame.
var initialRepeats = [3]uint32{1, 4, 8}

// distribution gives each symbol its share of 1<<log states. A share of -1
// stands for a symbol rarer than one state.
type distribution struct {
	log     int
	symbols int
	share   [maxSymbols]int16
}

// alphabet describes the symbols of a field (RFC 8878, 3.1.1.3.2).
type alphabet struct {
	symbols    int
	maxLog     int
	extraBits  [maxSymbols]uint8
	base       [maxSymbols]uint32
	predefined distribution
}

var alphabets = [fields]alphabet{
	fieldLiterals: withBases(0, alphabet{
		symbols: 36, maxLog: 9,
		extraBits: [maxSymbols]uint8{16: 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
		predefined: distribution{6, 36, [maxSymbols]int16{
			4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1,
		}},
	}),
	fieldOffset: withBases(1, alphabet{
		symbols: 32, maxLog: 8,
		extraBits: [maxSymbols]uint8{
			0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
		},
		predefined: distribution{5, 29, [maxSymbols]int16{
			1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1,
		}},
	}),
	fieldMatch: withBases(minMatch, alphabet{
		symbols: 53, maxLog: 9,
		extraBits: [maxSymbols]uint8{32: 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
		predefined: distribution{6, 53, [maxSymbols]int16{
			1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
			1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
		}},
	}),
}

// withBases fills in the least value of each symbol: the ranges follow one another from first.
func withBases(first uint32, a alphabet) alphabet {
	for s := range a.symbols {
		a.base[s] = first
		first += 1 << a.extraBits[s]
	}
	return a
}

// spread gives each state its symbol, in the order that the format prescribes.
func (d *distribution) spread(symbolOf *[1 << maxTableLog]uint8) {
	const mask = 1<<maxTableLog - 1
	size := 1 << d.log
	var sorted [1<<maxTableLog + 8]uint8
	common, n := size, 0
	for s, share := range d.share[:d.symbols] {
		if share < 0 {
			common--
			symbolOf[common&mask] = uint8(s)
			continue
		}
		eight := uint64(s) * 0x0101010101010101
		le.PutUint64(sorted[n:], eight)
		for i := 8; i < int(share); i += 8 {
			le.PutUint64(sorted[n+i:], eight)
		}
		n += int(share)
	}
	step, at := size>>1+size>>3+3, 0
	if common == size && size > 1 {
		wrap := (size - 1) & mask
		for rest := sorted[:n]; len(rest) >= 4; rest = rest[4:] {
			symbolOf[at&wrap&mask], symbolOf[(at+step)&wrap&mask] = rest[0], rest[1]
			symbolOf[(at+2*step)&wrap&mask], symbolOf[(at+3*step)&wrap&mask] = rest[2], rest[3]
			at += 4 * step
		}
		return
	}
	for _, s := range sorted[:n] {
		for at&(size-1) >= common {
			at += step
		}
		symbolOf[at&(size-1)&mask] = s
		at += step
	}
}
