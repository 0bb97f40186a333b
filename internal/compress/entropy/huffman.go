package entropy

import "math/bits"

const (
	// MaxSymbols is the size of the largest alphabet.
	MaxSymbols = 288
	// MaxLength is the highest limit on the length of a code.
	MaxLength = 15

	// A key is a count, below 1<<18, and a symbol.
	symbolBits = 9
	symbolMask = 1<<symbolBits - 1
)

// CodeLengths sets lengths to those of a complete Huffman code of at most limit
// bits, with 0 for the symbols that do not occur. At least two must occur, and
// the counts must add up to less than 1<<18. It returns how many codes have each length.
func CodeLengths(lengths []uint8, counts []uint32, limit int) (perLength [MaxLength + 1]int) {
	var keys, spare [MaxSymbols + 1]uint32
	n := 0
	for s, c := range counts {
		keys[n] = c<<symbolBits | uint32(s)
		n += int(min(c, 1))
	}
	sorted := sortByCount(keys[:n], spare[:n])
	perLength = countLengths(sorted, limit)
	clear(lengths)
	for length := limit; length > 0; length-- {
		for _, key := range sorted[:perLength[length]] {
			lengths[key&symbolMask] = uint8(length)
		}
		sorted = sorted[perLength[length]:]
	}
	return perLength
}

// Cost returns the bits that a code with these lengths spends, and whether it has every symbol that occurs.
func Cost(lengths []uint8, counts []uint32) (cost int, complete bool) {
	var missed uint32
	for s, c := range counts {
		cost += int(c) * int(lengths[s])
		if lengths[s] == 0 {
			missed |= c
		}
	}
	return cost, missed == 0
}

// sortByCount sorts keys into spare. Most counts are small in short inputs,
// where the time matters, so those are placed by counting and only the rest are compared.
func sortByCount(keys, spare []uint32) []uint32 {
	bucket := func(key uint32) uint8 {
		if c := key >> symbolBits; c < 64 {
			return uint8(c)
		}
		top := bits.Len32(key) - 1
		return uint8(64 + (top-6-symbolBits)<<3 + int(key>>((top-3)&31)&7))
	}
	var start [256]uint16
	for _, key := range keys {
		start[bucket(key)]++
	}
	sum := uint16(0)
	for b, k := range start[:64+8*12] {
		start[b] = sum
		sum += k
	}
	for _, key := range keys {
		b := bucket(key)
		spare[start[b]] = key
		start[b]++
	}
	for i := max(int(start[63]), 1); i < len(spare); i++ {
		key, j := spare[i], i
		for ; j > 0 && spare[j-1] > key; j-- {
			spare[j] = spare[j-1]
		}
		spare[j] = key
	}
	return spare
}

// countLengths returns how many of the sorted keys get a code of each length.
func countLengths(sorted []uint32, limit int) (perLength [MaxLength + 1]int) {
	// Huffman's merge, with one queue of leaves and one of inner nodes.
	const never = 1 << 30
	var (
		leaves, inner [512]uint32
		innerUsed     [512]uint16 // inner nodes taken before each node was made
	)
	n := len(sorted)
	for i, key := range sorted {
		leaves[i], inner[i] = key>>symbolBits, never
	}
	leaves[n] = never
	leaf, node := 0, 0
	for made := range n - 1 {
		innerUsed[made&511] = uint16(node)
		sum := uint32(0)
		for range 2 {
			a, b := leaves[leaf&511], inner[node&511]
			takeNode := int((b - a) >> 31)
			sum += min(a, b)
			node += takeNode
			leaf += 1 - takeNode
		}
		inner[made&511] = sum
	}
	// The inner nodes of one depth are neighbours, and so are their children.
	excess := -1 << limit
	for depth, from, to := 1, n-2, n-1; from < to; depth++ {
		children := int(innerUsed[from])
		k, length := 2*(to-from)-(from-children), min(depth, limit)
		perLength[length] += k
		excess += k << (limit - length)
		from, to = children, from
	}
	// Cutting the deepest codes short overfilled the code space. Each round
	// lengthens the longest code that can grow and pairs it with a cut one.
	for ; excess > 0; excess-- {
		length := limit - 1
		for perLength[length] == 0 {
			length--
		}
		perLength[length]--
		perLength[length+1] += 2
		perLength[limit]--
	}
	return perLength
}
