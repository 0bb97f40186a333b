package lz

import "math/bits"

// Effort says how hard to search, and for which format. Each is the quickest
// setting found that stores no more than the format's reference library at the levels named.
type Effort struct {
	format *format

	contexts [3][]context // for strides of 1, 2 and 4 bytes
	tableLog int          // the most slots that a table may have
	roomy    bool         // a table has a slot for every position, and not for every second one
	// thrifty leaves out the longer contexts of narrow elements where they seldom gain.
	thrifty bool
	chases  bool // see Parser.chase

	// The lazy pick takes over where matches are on average so long. There it costs the least and gains the most.
	lazyLength int
	longMatch  int // a match that passes a batch by more is not scanned

	// Matches take the commonest bytes, so a literal costs more than the entropy of all.
	// It lies so many percent of the way from that to 8 bits.
	literalMarkup int
	sequenceBits  int // what a match must save, apart from its offset's extra bits

	splitPiece, splitBits int // the fewest literals that a block is split for, and what that must save
}

// format says what a format can store, and at what price.
type format struct {
	window, maxLength int
	repeats           bool // recent offsets are cheaper
	maxStrideLog      int
	lookUpBits        int // a context is worth looking up if its literals cost so much more than a far offset
	newOffsetBits     int // of a sequence, apart from its offset's extra bits
}

// context is the bytes around a position that a table hashes.
type context struct {
	from, length int
	aside        bool // the next context does not contain this one
}

func lengths(all ...int) (contexts []context) {
	for _, length := range all {
		contexts = append(contexts, context{length: length})
	}
	return contexts
}

const (
	always = 0
	never  = MaxBlock + 1
)

var (
	zstd = &format{window: MaxInput - 1, maxLength: MaxBlock, repeats: true, maxStrideLog: 2, lookUpBits: 14, newOffsetBits: 8}
	// DEFLATE gains from matches of three bytes, which seldom start with an element.
	deflate = &format{window: 32 << 10, maxLength: 258, lookUpBits: 5, newOffsetBits: 6}
)

// The efforts for zstd.
var (
	// ZstdFast is for levels up to 4.
	ZstdFast = &Effort{
		format: zstd, contexts: [3][]context{lengths(4, 8), lengths(4, 8), lengths(4, 8)}, tableLog: 16, thrifty: true, chases: true,
		lazyLength: never, longMatch: 16, literalMarkup: 45, sequenceBits: 9, splitPiece: 16 << 10, splitBits: 2400,
	}
	// ZstdLazy is for levels 5 and 6. Contexts that start before an element find the matches of its neighbour's high bytes.
	ZstdLazy = &Effort{
		format: zstd, tableLog: 18,
		contexts:   [3][]context{lengths(4, 6, 8, 16), lengths(4, 6, 12), {{0, 4, false}, {-2, 6, true}, {0, 8, false}, {0, 16, false}}},
		lazyLength: always, longMatch: 64, literalMarkup: 50, sequenceBits: 8, splitPiece: 4 << 10, splitBits: 1200,
	}
	// ZstdDeep is for levels 7 to 9.
	ZstdDeep = &Effort{
		format: zstd, tableLog: 19, roomy: true,
		contexts: [3][]context{
			lengths(4, 5, 6, 8, 12, 16),
			lengths(4, 6, 8, 16),
			{{0, 4, false}, {-1, 5, true}, {-2, 6, true}, {0, 8, false}, {-2, 10, true}, {0, 16, false}},
		},
		lazyLength: always, longMatch: 256, literalMarkup: 50, sequenceBits: 6, splitPiece: 2 << 10, splitBits: 1200,
	}
	// ZstdPlanes is for levels up to 9 on shuffled numbers. Their planes are noise or runs, and only runs repay a deep search.
	ZstdPlanes = &Effort{
		format: zstd, contexts: ZstdFast.contexts, tableLog: 16, thrifty: true,
		lazyLength: 32, longMatch: 64, literalMarkup: 50, sequenceBits: 10, splitPiece: 4 << 10, splitBits: 1200,
	}
)

// The efforts for DEFLATE.
var (
	// DeflateFast is for levels 1 to 3.
	DeflateFast = &Effort{
		format: deflate, contexts: [3][]context{lengths(3, 6)}, tableLog: 15, roomy: true,
		lazyLength: never, longMatch: 16, literalMarkup: 80, sequenceBits: 6, splitPiece: 4 << 10, splitBits: 1200,
	}
	// DeflateMiddle is for levels 4 and 5.
	DeflateMiddle = &Effort{
		format: deflate, contexts: [3][]context{lengths(3, 5, 8, 16)}, tableLog: 15, roomy: true,
		lazyLength: 20, longMatch: 64, literalMarkup: 70, sequenceBits: 7, splitPiece: 2 << 10, splitBits: 800,
	}
	// DeflateDeep is for levels 6 and 7.
	DeflateDeep = &Effort{
		format: deflate, contexts: [3][]context{lengths(3, 4, 5, 7, 10, 16)}, tableLog: 16, roomy: true,
		lazyLength: always, longMatch: MaxBlock, literalMarkup: 70, sequenceBits: 6, splitPiece: 2 << 10, splitBits: 800,
	}
)

// TableMemory returns the most bytes that a Parser allocates for n bytes of input.
func (e *Effort) TableMemory(n int) int { return 4 * len(e.contexts[0]) << e.tableLogFor(n) }

// tableLogFor returns the logarithm of the slots of each table, for so many positions.
func (e *Effort) tableLogFor(positions int) int {
	log := bits.Len(uint(positions+positions/2)) - 1
	if !e.roomy {
		log--
	}
	return min(max(log, 10), e.tableLog)
}
