package deflate

import "github.com/gozarr/zarr/internal/compress/unchecked"

// What one round of a bulk loop may read and write.
const (
	inputMargin  = 16
	outputMargin = 258 + 64
)

// bulkBounds are the bounds that decodeBulkGo has no registers for.
type bulkBounds struct{ inEnd, start, outEnd unchecked.Cursor }

// decodeBulkGo does the work of decodeSymbols until it meets the end of the block,
// an invalid length or a margin. It reports false for an invalid offset. More
// than a margin must be left of both buffers.
//
// A round takes at most 48 bits, so the next entry can be looked up before the
// refill. The loop makes no calls, which would spill its registers.
func decodeBulkGo(z *inflater) (ok bool) {
	z.bounds = bulkBounds{
		inEnd:  unchecked.At(z.in, len(z.in)-inputMargin),
		start:  unchecked.At(z.out, 0),
		outEnd: unchecked.At(z.out, len(z.out)-outputMargin),
	}
	in, out := unchecked.At(z.in, int(z.at>>3)), unchecked.At(z.out, z.written)
	var (
		window uint64
		count  uint32 // only its low six bits matter
		e      uint32
	)
	// refill makes all 64 bits of the window valid, and counts 56 to 63 of them.
	refill := func() {
		window |= in.Load64(0) << (count & 63)
		in = in.Add(int(^count >> 3 & 7))
		count |= 56
	}
	consume := func(entry uint32) {
		window >>= entry & 63
		count -= entry
	}
	// literal writes the literal in e, and reports whether another follows.
	literal := func() bool {
		consume(e)
		out.Store8(0, byte(e>>16))
		out = out.Add(1)
		e = z.lengths[window%(1<<lengthBits)]
		return e&entryOther == 0
	}
	refill()
	consume(uint32(z.at & 7))
	e, ok = z.lengths[window%(1<<lengthBits)], true
	for in.Before(z.bounds.inEnd) && out.Before(z.bounds.outEnd) {
		refill()
		if e&entryOther == 0 {
			if literal() {
				if literal() {
					if literal() {
						literal()
						continue
					}
				}
			}
			refill()
		}
		if e&entrySpecial != 0 {
			if e&entrySubtable == 0 {
				break
			}
			e = z.lengths.lookupSubtable(e, window, lengthBits)
			continue
		}
		// Write a leading literal, and keep it if there is one.
		out.Store8(0, byte(e>>16))
		match := out.Add(int(e / entryLed & 1))
		out = match.Add(minMatch + int(e>>24) + extra(e, window))
		consume(e)

		e = z.offsets[window%(1<<offsetBits)]
		if e&entrySpecial != 0 {
			e = z.offsets.lookup(window, offsetBits)
			if e&entrySpecial != 0 {
				ok = false
				break
			}
		}
		offset := int(e>>16) + extra(e, window)
		consume(e)
		e = z.lengths[window%(1<<lengthBits)]
		if offset > match.Sub(z.bounds.start) {
			ok = false
			break
		}
		if offset < 16 {
			match.Fill(out, match.Pattern(offset))
			continue
		}
		source := match.Add(-offset)
		match.Copy16(0, source)
		match.Copy16(16, source)
		if match.Add(32).Before(out) {
			match.Add(32).Copy(out, source.Add(32))
		}
	}
	z.written = out.Sub(z.bounds.start)
	z.at = 8*int64(in.Sub(unchecked.At(z.in, 0))) - int64(count&63)
	z.bounds = bulkBounds{}
	return ok
}
