//go:build !purego

package zstd

import "golang.org/x/sys/cpu"

//go:generate go run gen/main.go gen/parse.go gen/encode.go gen/decode.go -out kernels_amd64.s

// Every processor with AVX2 and BMI2 also has LZCNT.
var useAssembly = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

func parse(m *matcher, src []byte, start int) int {
	switch {
	case !useAssembly:
		return parseGo(m, src, start)
	case m.strideLog == 0:
		return parseStride1(m, src, start)
	case m.strideLog == 1:
		return parseStride2(m, src, start)
	case m.strideLog == 2:
		return parseStride4(m, src, start)
	}
	return parseStride8(m, src, start)
}

func codeSequences(e *sequenceEncoder, sequences []sequence) {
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

// runSequences lets the assembly run until it meets something that it leaves
// to Go: the ends of the buffers, very wide fields, errors and the last sequence.
func runSequences(d *sequenceDecoder) error {
	if !useAssembly {
		return d.runGo(d.left)
	}
	// A branch beats straight-line code where one side is rare.
	const rare = 1 << maxTableLog / 20
	short := d.tables[fieldLiterals].unusual+d.tables[fieldMatch].unusual < rare
	fresh := d.tables[fieldOffset].unusual < rare
	for d.left > 1 && d.at >= 128 && len(d.out)-d.written > copySlack {
		var pending bool
		switch {
		case short && fresh:
			pending = runShortFresh(d)
		case short:
			pending = runShortRepeating(d)
		case fresh:
			pending = runLongFresh(d)
		default:
			pending = runLongRepeating(d)
		}
		var err error
		if pending {
			err = d.execute(int(d.pendingLiterals), int(d.pendingLength))
		} else {
			err = d.runGo(1)
		}
		if err != nil {
			return err
		}
	}
	return d.runGo(d.left)
}

//go:noescape
func parseStride1(m *matcher, src []byte, start int) int

//go:noescape
func parseStride2(m *matcher, src []byte, start int) int

//go:noescape
func parseStride4(m *matcher, src []byte, start int) int

//go:noescape
func parseStride8(m *matcher, src []byte, start int) int

//go:noescape
func codeSequencesAsm(e *sequenceEncoder, sequences []sequence)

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
