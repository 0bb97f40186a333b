package imagecodecs

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// This is a plain encoder of lossless WebP (RFC 9649). It subtracts green,
// predicts each pixel from three neighbours, and codes what is left with
// prefix codes and runs. The one in github.com/HugoSmits86/nativewebp panics on noise.
const (
	webpSignature     = 0x2f
	webpPredictor     = 0
	webpSubtractGreen = 2
	webpBlockBits     = 9  // the largest blocks that share a predictor
	webpGradient      = 12 // the predictor left + above - above left
	webpMaxRun        = 4096
	webpMaxCodeLength = 15
	webpLeftPixel     = 1 // the symbol of that distance
)

// bitWriter appends bits, lowest first.
type bitWriter struct {
	out     []byte
	pending uint64
	count   int
}

func (w *bitWriter) write(value, n int) {
	w.pending |= uint64(value) << w.count
	for w.count += n; w.count >= 8; w.count -= 8 {
		w.out, w.pending = append(w.out, byte(w.pending)), w.pending>>8
	}
}

// webpPixel is green, red, blue and alpha, in the order of coding.
type webpPixel [4]byte

func appendWebP(dst, src []byte, r raster) ([]byte, error) {
	start := len(dst)
	w := &bitWriter{out: append(dst, "RIFF....WEBPVP8L...."...)}
	body := len(w.out)
	w.write(webpSignature, 8)
	w.write(r.width-1, 14)
	w.write(r.height-1, 14)
	w.write(r.channels-3, 4) // whether there is alpha, and version 0
	w.write(1|webpSubtractGreen<<1, 3)
	w.write(1|webpPredictor<<1, 3)
	w.write(webpBlockBits-2, 3)
	w.write(0, 1) // no colour cache
	w.writePixels(slices.Repeat([]webpPixel{{webpGradient}}, ((r.width-1)>>webpBlockBits+1)*((r.height-1)>>webpBlockBits+1)))
	w.write(0, 3) // no more transforms, no colour cache, one set of codes
	w.writePixels(webpResiduals(src, r))
	w.write(0, 7)

	size := len(w.out) - body
	out := append(w.out, make([]byte, size%2)...)
	binary.LittleEndian.PutUint32(out[start+4:], uint32(len(out)-start-8))
	binary.LittleEndian.PutUint32(out[body-4:], uint32(size))
	return out, nil
}

func webpResiduals(src []byte, r raster) []webpPixel {
	pixels := make([]webpPixel, r.width*r.height)
	for i := range pixels {
		p := src[i*r.channels:]
		pixels[i] = webpPixel{p[1], p[0] - p[1], p[2] - p[1], 0xff}
		if r.channels == 4 {
			pixels[i][3] = p[3]
		}
	}
	for i := len(pixels) - 1; i > 0; i-- {
		leftmost := i%r.width == 0
		for c := range pixels[i] {
			switch above := i - r.width; {
			case above < 0:
				pixels[i][c] -= pixels[i-1][c]
			case leftmost:
				pixels[i][c] -= pixels[above][c]
			default:
				pixels[i][c] -= clampByte(int(pixels[i-1][c]) + int(pixels[above][c]) - int(pixels[above-1][c]))
			}
		}
	}
	pixels[0][3] -= 0xff
	return pixels
}

// webpSymbols calls emit with each symbol, its alphabet, and the bits that follow it.
func webpSymbols(pixels []webpPixel, emit func(alphabet, symbol, extra, extraBits int)) {
	for i := 0; i < len(pixels); {
		run := 0
		for i > 0 && i+run < len(pixels) && run < webpMaxRun && pixels[i+run] == pixels[i-1] {
			run++
		}
		if run < 3 {
			for alphabet, symbol := range pixels[i] {
				emit(alphabet, int(symbol), 0, 0)
			}
			i++
			continue
		}
		// Lengths share the alphabet of green.
		extraBits := bits.Len(uint(run-1)) - 2
		emit(0, 256+2*extraBits+(run-1)>>extraBits, (run-1)&(1<<extraBits-1), extraBits)
		i += run
	}
}

func (w *bitWriter) writePixels(pixels []webpPixel) {
	counts := [][]int{make([]int, 256+24), make([]int, 256), make([]int, 256), make([]int, 256)}
	webpSymbols(pixels, func(alphabet, symbol, _, _ int) { counts[alphabet][symbol]++ })
	var lengths, codes [4][]int
	for i := range counts {
		lengths[i] = codeLengths(counts[i], webpMaxCodeLength)
		codes[i] = canonicalCodes(lengths[i])
		if slices.Max(lengths[i]) == 0 {
			w.writeOnlySymbol(int(pixels[0][i]))
		} else {
			w.writeCodeLengths(lengths[i])
		}
	}
	w.writeOnlySymbol(webpLeftPixel)
	webpSymbols(pixels, func(alphabet, symbol, extra, extraBits int) {
		w.write(codes[alphabet][symbol], lengths[alphabet][symbol])
		w.write(extra, extraBits)
	})
}

// writeOnlySymbol describes a code whose one symbol takes no bits.
func (w *bitWriter) writeOnlySymbol(symbol int) { w.write(0b101|symbol<<3, 11) }

// writeCodeLengths describes a code with four bits for each length.
func (w *bitWriter) writeCodeLengths(lengths []int) {
	order := [...]int{17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	w.write((len(order)-4)<<1, 5)
	for _, length := range order {
		if length > webpMaxCodeLength {
			w.write(0, 3)
		} else {
			w.write(4, 3)
		}
	}
	w.write(0, 1) // every symbol follows
	for _, length := range lengths {
		w.write(int(bits.Reverse8(byte(length))>>4), 4)
	}
}

// codeLengths returns those of a Huffman code, all 0 if just one symbol
// occurs. Rare symbols count for more and more until none exceeds the limit.
func codeLengths(counts []int, limit int) []int {
	type tree struct {
		count   int
		symbols []int
	}
	byCount := func(a, b tree) int { return cmp.Compare(a.count, b.count) }
	for floor := 1; ; floor *= 2 {
		var forest []tree
		for symbol, count := range counts {
			if count > 0 {
				forest = append(forest, tree{max(count, floor), []int{symbol}})
			}
		}
		slices.SortStableFunc(forest, byCount)
		lengths := make([]int, len(counts))
		for len(forest) > 1 {
			joined := tree{forest[0].count + forest[1].count, slices.Concat(forest[0].symbols, forest[1].symbols)}
			for _, symbol := range joined.symbols {
				lengths[symbol]++
			}
			at, _ := slices.BinarySearchFunc(forest[2:], joined, byCount)
			forest = slices.Insert(forest[2:], at, joined)
		}
		if slices.Max(lengths) <= limit {
			return lengths
		}
	}
}

// canonicalCodes returns the codes with their bits in the order of writing.
func canonicalCodes(lengths []int) []int {
	codes, next := make([]int, len(lengths)), uint16(0)
	for length := 1; length <= webpMaxCodeLength; length++ {
		next <<= 1
		for symbol, n := range lengths {
			if n == length {
				codes[symbol] = int(bits.Reverse16(next) >> (16 - length))
				next++
			}
		}
	}
	return codes
}
