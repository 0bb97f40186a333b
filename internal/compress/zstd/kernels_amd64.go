//go:build !purego

package zstd

import (
	"golang.org/x/sys/cpu"

	"github.com/gozarr/zarr/internal/compress/lz"
)

//go:generate go run gen/main.go gen/encode.go gen/decode.go -out kernels_amd64.s

// Every processor with AVX2 and BMI2 also has LZCNT.
var useAssembly = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

func codeSequences(e *sequenceEncoder, sequences []lz.Sequence) {
	if useAssembly && len(sequences) > 0 {
		codeSequencesAsm(e, sequences)
		return
	}
	codeSequencesGo(e, sequences)
}

func writeSequences(w *bitWriter, buf []byte, e *sequenceEncoder, n int) {
	if useAssembly && n > 0 {
		writeSequencesAsm(w, buf, e, n)
		return
	}
	writeSequencesGo(w, buf, e, n)
}

func writeGroups(w *bitWriter, buf, src []byte, c *huffmanCodes) {
	if useAssembly && len(src) > 0 {
		writeGroupsAsm(w, buf, src, c)
		return
	}
	writeGroupsGo(w, buf, src, c)
}

func decodeLanes(h *huffmanDecoder, dst, src []byte, lanes *[4]huffmanStream, rounds int) {
	switch {
	case !useAssembly:
		decodeLanesGo(h, dst, src, lanes, rounds)
	case h.paired:
		decodePairsAsm(h, dst, src, lanes, rounds)
	default:
		decodeSinglesAsm(h, dst, src, lanes, rounds)
	}
}

func runBulk(d *sequenceDecoder, short, fresh bool) (pending bool) {
	switch {
	case !useAssembly:
		return runBulkGo(d, fresh)
	case short && fresh:
		return runShortFresh(d)
	case short:
		return runShortRepeating(d)
	case fresh:
		return runLongFresh(d)
	}
	return runLongRepeating(d)
}

//go:noescape
func codeSequencesAsm(e *sequenceEncoder, sequences []lz.Sequence)

//go:noescape
func writeSequencesAsm(w *bitWriter, buf []byte, e *sequenceEncoder, n int)

//go:noescape
func writeGroupsAsm(w *bitWriter, buf, src []byte, c *huffmanCodes)

//go:noescape
func decodePairsAsm(h *huffmanDecoder, dst, src []byte, lanes *[4]huffmanStream, rounds int)

//go:noescape
func decodeSinglesAsm(h *huffmanDecoder, dst, src []byte, lanes *[4]huffmanStream, rounds int)

//go:noescape
func runShortFresh(d *sequenceDecoder) (pending bool)

//go:noescape
func runShortRepeating(d *sequenceDecoder) (pending bool)

//go:noescape
func runLongFresh(d *sequenceDecoder) (pending bool)

//go:noescape
func runLongRepeating(d *sequenceDecoder) (pending bool)
