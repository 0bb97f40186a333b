// Package entropy counts symbols, estimates what they cost to code, and gives
// them Huffman codes, for the zstd and DEFLATE encoders. Its arithmetic is in
// integers, so that every machine makes the same choices.
//
// It imports nothing of the project.
package entropy

import "math/bits"

// Histogram says how often each byte occurs.
type Histogram [256]uint32

// Count sets h to the histogram of src.
func (h *Histogram) Count(src []byte) {
	// Separate tables keep equal neighbours from waiting on one another.
	var lanes [3]Histogram
	*h = Histogram{}
	for ; len(src) >= 8; src = src[8:] {
		h[src[0]]++
		lanes[0][src[1]]++
		lanes[1][src[2]]++
		lanes[2][src[3]]++
		lanes[0][src[4]]++
		h[src[5]]++
		lanes[2][src[6]]++
		lanes[1][src[7]]++
	}
	for _, c := range src {
		h[c]++
	}
	for c := range h {
		h[c] += lanes[0][c] + lanes[1][c] + lanes[2][c]
	}
}

// Unit is one bit in the results of Log2.
const Unit = 1 << unitLog

const unitLog = 12

// fractions holds the logarithms of the numbers from 1 to 2, in 1,024 steps.
var fractions = func() (t [1 << 10]uint16) {
	for i := range t {
		// Each squaring doubles the logarithm, and so yields one more of its bits.
		x := uint64(len(t)+i) << 20
		for range unitLog {
			x = x * x >> 30
			carry := x >> 31
			t[i] = t[i]<<1 | uint16(carry)
			x >>= carry
		}
	}
	return t
}()

// Log2 returns Unit times the binary logarithm of a positive v.
func Log2(v uint32) int {
	whole := bits.Len32(v|1) - 1
	return whole<<unitLog + int(fractions[uint64(v)<<10>>(whole&31)%uint64(len(fractions))])
}

// Bits returns what an ideal coder needs for symbols with these counts.
func Bits(counts []uint32) int {
	var total uint32
	var sum int64
	for _, c := range counts {
		total += c
		sum += int64(c) * int64(Log2(c))
	}
	return int((int64(total)*int64(Log2(total)) - sum) >> unitLog)
}
