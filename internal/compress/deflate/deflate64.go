package deflate

import "slices"

// Deflate64 is Deflate with two more offset codes, for a window of 64 KiB, and
// with 16 extra bits on the last length code. No well-kept Go library reads it,
// and for the inflater it is only another pair of tables.
var (
	lengthMeanings64 = slices.Concat(lengthMeanings[:285], []uint32{entryOther | 16}, lengthMeanings[286:])
	offsetMeanings64 = appendRanges(nil, 1, offsetSymbols, 2, 16)
)

// Decode64 is [Decode] for a bare Deflate64 stream, as zip archives hold them.
func Decode64(dst, src []byte) (int, error) {
	z := &inflater{deflate64: true}
	n, rest, err := z.run(dst, src)
	if err == nil && len(rest) > 0 {
		return 0, corrupt("bytes follow the end of the stream")
	}
	return n, err
}
