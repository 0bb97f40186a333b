package jpeg2k

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
)

// The markers of ITU-T T.800 and T.814.
const (
	markerCAP = 0xff50
	markerCOD = 0xff52
	markerCOC = 0xff53
	markerTLM = 0xff55
	markerPLM = 0xff57
	markerPLT = 0xff58
	markerCPF = 0xff59
	markerQCD = 0xff5c
	markerQCC = 0xff5d
	markerRGN = 0xff5e
	markerPOC = 0xff5f
	markerPPM = 0xff60
	markerPPT = 0xff61
	markerCRG = 0xff63
	markerCOM = 0xff64
	markerNLT = 0xff76
	markerSOT = 0xff90
	markerSOP = 0xff91
	markerEPH = 0xff92
	markerSOD = 0xff93
	markerEOC = 0xffd9
)

// A decoder spends kilobytes on each tile and on each precinct. An image may have the spare ones, and more as it grows.
const (
	spareTiles, samplesPerTile         = 1 << 10, 256
	sparePrecincts, samplesPerPrecinct = 1 << 14, 64
	maxTiles, maxComponents            = 65535, 16384
	// maxBits is OpenJPEG's limit.
	maxBits = 31
)

var errCut = fmt.Errorf("the JPEG 2000 codestream: %w", io.ErrUnexpectedEOF)

// costs holds the largest figures of any coding style in a codestream.
type costs struct {
	layers int
	// precincts are those of one component of one tile.
	precincts int
	// highThroughput is true if some blocks have the coder of T.814, and marksPackets if SOP or EPH may occur.
	highThroughput, marksPackets bool
}

func (m *Image) readCodestream(maxSamples int) error {
	size, src, err := segment(m.Codestream[2:])
	if err != nil {
		return err
	}
	if err := m.readSize(size, maxSamples); err != nil {
		return err
	}
	var worst costs
	if src, err = m.readHeader(src, markerSOT, &worst); err != nil {
		return err
	}
	tail, err := m.readTiles(src, &worst)
	if err != nil {
		return err
	}
	m.Codestream = m.Codestream[:len(m.Codestream)-len(tail)]
	precincts := float64(worst.precincts) * float64(m.tiles) * float64(m.Components)
	if limit := sparePrecincts + m.samples()/samplesPerPrecinct; precincts > float64(limit) {
		return fmt.Errorf("the image has %.0f precincts, and the limit for its size is %d", precincts, limit)
	}
	// Each precinct has a packet in each layer, and even an empty packet takes a byte.
	if packets := precincts * float64(worst.layers); packets > float64(len(m.Codestream)+sparePrecincts) {
		return fmt.Errorf("%d bytes cannot hold the %.0f packets of the image", len(m.Codestream), packets)
	}
	return checkTail(tail)
}

func (m *Image) samples() int { return m.Height * m.Width * m.Components }

// segment returns the parameters of the marker at the start of src, and what follows them.
func segment(src []byte) (parameters, rest []byte, err error) {
	if len(src) < 4 || be16(src[2:]) < 2 || 2+be16(src[2:]) > len(src) {
		return nil, nil, errCut
	}
	end := 2 + be16(src[2:])
	return src[4:end], src[end:], nil
}

// readSize reads the segment SIZ.
func (m *Image) readSize(p []byte, maxSamples int) error {
	if len(p) < 39 || len(p) != 36+3*be16(p[34:]) || be16(p[34:]) > maxComponents {
		return errors.New("the size of the image is malformed")
	}
	// The fields across come before those down: the image's end and start, and the tiles' extent and start.
	width, tileWidth, across := axis(be32(p[2:]), be32(p[10:]), be32(p[18:]), be32(p[26:]))
	height, tileHeight, down := axis(be32(p[6:]), be32(p[14:]), be32(p[22:]), be32(p[30:]))
	if width == 0 || height == 0 {
		return errors.New("the image or its first tile is empty")
	}
	m.Height, m.Width, m.Components = height, width, be16(p[34:])
	if width > maxSamples/height/m.Components {
		return fmt.Errorf("an image of %d by %d pixels of %d components is larger than the chunk", height, width, m.Components)
	}
	m.tileHeight, m.tileWidth, m.tiles = tileHeight, tileWidth, across*down
	if limit := min(maxTiles, spareTiles+m.samples()/samplesPerTile); m.tiles > limit {
		return fmt.Errorf("the image has %d tiles, and the limit for its size is %d", m.tiles, limit)
	}
	if err := m.readComponents(p[36:]); err != nil {
		return err
	}
	if be32(p[10:])&int64(m.ChromaShiftX) != 0 || be32(p[14:])&int64(m.ChromaShiftY) != 0 {
		return unsupported("subsampled chroma and an odd origin")
	}
	return nil
}

// axis measures one axis of an image. The extent is 0 if the fields are invalid.
func axis(end, start, tile, tileStart int64) (extent, tileExtent, tiles int) {
	if end <= start || end > math.MaxInt32 || tileStart > start || tileStart+tile <= start {
		return 0, 0, 0
	}
	return int(end - start), int(min(tile, end-start)), int((end - tileStart + tile - 1) / tile)
}

// readComponents reads the depth and the subsampling across and down of each component.
func (m *Image) readComponents(p []byte) error {
	m.Bits, m.Signed = int(p[0]&0x7f)+1, p[0]&0x80 != 0
	if m.Bits > maxBits {
		return unsupported(fmt.Sprintf("samples of %d bits, and OpenJPEG reads at most %d", m.Bits, maxBits))
	}
	// As in imagecodecs, 4:2:2 and 4:2:0 imply YCbCr. The tiles of Aperio's slides have no box that says so.
	if m.Components >= 3 && (m.Components == 3 || m.YCbCr) && p[4] == 2 {
		m.YCbCr, m.ChromaShiftX = true, 1
		if p[5] == 2 {
			m.ChromaShiftY = 1
		}
	}
	for c := range m.Components {
		across, down := 1, 1
		if c == 1 || c == 2 {
			across, down = 1<<m.ChromaShiftX, 1<<m.ChromaShiftY
		}
		if p[3*c] != p[0] {
			return unsupported("components of different types")
		}
		if int(p[3*c+1]) != across || int(p[3*c+2]) != down {
			return unsupported("subsampling other than 4:2:2 or 4:2:0")
		}
	}
	return nil
}

// readHeader reads segments up to the marker last, and returns src from there.
func (m *Image) readHeader(src []byte, last int, worst *costs) ([]byte, error) {
	for len(src) < 2 || be16(src) != last {
		p, rest, err := segment(src)
		if err != nil {
			return nil, err
		}
		switch marker := be16(src); marker {
		case markerCOD:
			if len(p) < 5 {
				return nil, errCut
			}
			const usesSOPOrEPH = 0x06
			worst.layers = max(worst.layers, be16(p[2:]))
			worst.marksPackets = worst.marksPackets || p[0]&usesSOPOrEPH != 0
			err = m.readStyle(p[0], p[5:], worst)
		case markerCOC:
			index := 1
			if m.Components > 256 {
				index = 2
			}
			if len(p) <= index {
				return nil, errCut
			}
			err = m.readStyle(p[index], p[index+1:], worst)
		case markerCAP, markerTLM, markerPLM, markerPLT, markerCPF, markerQCD, markerQCC,
			markerRGN, markerPOC, markerPPM, markerPPT, markerCRG, markerCOM:
		case markerNLT:
			err = unsupported("a nonlinear transform, as for floats")
		default:
			// OpenJPEG would ignore its meaning, and search its parameters for other markers.
			err = unsupported(fmt.Sprintf("the marker %X", marker))
		}
		if err != nil {
			return nil, err
		}
		src = rest
	}
	return src, nil
}

// readStyle counts the precincts of the parameters that COD and COC share.
func (m *Image) readStyle(flags byte, p []byte, worst *costs) error {
	const maxLevels, statesPrecincts, highThroughput = 32, 1, 0x40
	if len(p) < 5 || p[0] > maxLevels || flags&statesPrecincts != 0 && len(p) < 6+int(p[0]) {
		return errors.New("a coding style of the image is malformed")
	}
	levels, precincts := int(p[0]), 0
	for resolution := range levels + 1 {
		exponents := 0xff
		if flags&statesPrecincts != 0 {
			exponents = int(p[5+resolution])
		}
		across := (m.tileWidth-1)>>(levels-resolution+exponents&0xf) + 1
		down := (m.tileHeight-1)>>(levels-resolution+exponents>>4) + 1
		precincts += across * down
	}
	worst.precincts = max(worst.precincts, precincts)
	worst.highThroughput = worst.highThroughput || p[3]&highThroughput != 0
	return nil
}

// readTiles checks that no part of a tile is missing, and returns what follows the codestream.
func (m *Image) readTiles(src []byte, worst *costs) ([]byte, error) {
	const headerSize = 12
	parts := make([]struct{ found, stated int }, m.tiles)
	hasStray := false
	for len(src) >= headerSize && be16(src) == markerSOT {
		tile, size := be16(src[4:]), be32(src[6:])
		if size == 0 { // It runs to the end.
			size = int64(len(withoutPadding(src))) - 2
		}
		if size > int64(len(src)) {
			return nil, errCut
		}
		if be16(src[2:]) != headerSize-2 || size < headerSize || tile >= m.tiles {
			return nil, fmt.Errorf("the header of tile %d is malformed", tile)
		}
		if size > headerSize {
			body, err := m.readHeader(src[headerSize:size], markerSOD, worst)
			if err != nil {
				return nil, err
			}
			hasStray = hasStray || hasStrayMarker(body[2:], worst.marksPackets)
			parts[tile].stated = max(parts[tile].stated, int(src[11]), 1)
		}
		parts[tile].found++
		src = src[size:]
	}
	if len(src) < 2 || be16(src) != markerEOC {
		return nil, errCut
	}
	// OpenJPEG 2.5.0 ends the process if it meets one in such a block.
	if hasStray && worst.highThroughput {
		return nil, errors.New("the coded blocks of the image contain a marker")
	}
	for tile, count := range parts {
		if count.stated == 0 || count.found < count.stated {
			return nil, fmt.Errorf("tile %d of the image is missing or incomplete", tile)
		}
	}
	return src[2:], nil
}

// hasStrayMarker reports whether packets hold what no coder writes: a byte 0xff at their end, or before one above 0x8f.
func hasStrayMarker(packets []byte, marksPackets bool) bool {
	const sopSize = 6
	for at := bytes.IndexByte(packets, 0xff); at >= 0; at = bytes.IndexByte(packets, 0xff) {
		packets = packets[at:]
		switch {
		case len(packets) < 2:
			return true
		case marksPackets && be16(packets) == markerSOP:
			packets = packets[min(sopSize, len(packets)):]
		case marksPackets && be16(packets) == markerEPH, be16(packets) < markerSOT:
			packets = packets[2:]
		default:
			return true
		}
	}
	return false
}

func withoutPadding(src []byte) []byte {
	for len(src) > 0 && src[len(src)-1] == 0 {
		src = src[:len(src)-1]
	}
	return src
}
