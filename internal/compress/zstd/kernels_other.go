//go:build !amd64 || purego

package zstd

import "github.com/gozarr/zarr/internal/compress/lz"

// useAssembly exists for the tests, which run every path that the build has.
var useAssembly = false

func codeSequences(e *sequenceEncoder, sequences []lz.Sequence) { codeSequencesGo(e, sequences) }

func writeSequences(w *bitWriter, buf []byte, e *sequenceEncoder, n int) {
	writeSequencesGo(w, buf, e, n)
}

func writeGroups(w *bitWriter, buf, src []byte, c *huffmanCodes) { writeGroupsGo(w, buf, src, c) }

func decodeLanes(h *huffmanDecoder, dst, src []byte, lanes *[4]huffmanStream, rounds int) {
	decodeLanesGo(h, dst, src, lanes, rounds)
}

func runBulk(d *sequenceDecoder, _, fresh bool) (pending bool) { return runBulkGo(d, fresh) }
