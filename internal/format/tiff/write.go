package tiff

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gozarr/zarr/internal/sys/mem"
)

const (
	stripBytes = 1 << 20
	// maxPlaneBytes bounds the table of a page's strips, which is built in memory.
	maxPlaneBytes = 1 << 40
	// maxListedPlanes bounds the planes of a stack for which the descriptions have an entry each.
	maxListedPlanes = 1 << 17
)

// Stack describes an uncompressed OME-TIFF that is to be written. Its samples follow its head in one piece,
// little-endian and in the order T, Z, C, Y, X, S, which is the only one that ImageJ reads by itself.
type Stack struct {
	T, Z, C, Height, Width, Samples int
	// Order has the letters T, Z and C, the slowest first, as readers of OME-XML should give the axes.
	Order              string
	Bits, SampleFormat int
	// IsRGB says that the first three samples are colours.
	IsRGB bool
	// Calibration has lengths in micrometres or in no unit, and times in seconds.
	Calibration
	// Big asks for BigTIFF even if the file is small enough without.
	Big bool
}

// Head is all of a file but its samples: the header and a directory for each plane.
type Head struct {
	// Size is where the samples begin.
	Size int64

	stack Stack
	// notes are the fields that only the first directory has.
	notes                        []entry
	planes, rowBytes, planeBytes int64
}

// Head returns the head of the stack's file, or why no TIFF can hold the stack.
func (s Stack) Head() (*Head, error) {
	planes, planesFit := mem.Product(s.T, s.Z, s.C)
	planeBytes, bytesFit := mem.Product(s.Bits/8, s.Height, s.Width, s.Samples)
	_, allFit := mem.Product(2, planes, planeBytes)
	switch {
	case min(s.T, s.Z, s.C, s.Height, s.Width, s.Samples) < 1:
		return nil, fmt.Errorf("%w: a TIFF cannot hold an empty array", errors.ErrUnsupported)
	case !planesFit || planes > maxPages:
		return nil, overLimit("number of planes in a TIFF", maxPages)
	case !bytesFit || !allFit || int64(planeBytes) > maxPlaneBytes || max(s.Height, s.Width) > math.MaxInt32 || s.Samples > math.MaxInt16:
		return nil, fmt.Errorf("%w: a TIFF cannot hold planes of %d by %d pixels of %d samples", errors.ErrUnsupported, s.Width, s.Height, s.Samples)
	}
	h := &Head{stack: s, planes: int64(planes), planeBytes: int64(planeBytes), rowBytes: int64(planeBytes / s.Height)}
	h.notes = append([]entry{textEntry(tagImageDescription, s.omeXML()), textEntry(tagSoftware, "gozarr")}, s.imageJEntries()...)
	h.measure()
	if h.Size+h.planes*h.planeBytes > math.MaxUint32 {
		h.stack.Big = true
		h.measure()
	}
	return h, nil
}

// KeepsOrder reports whether readers will give the axes in the stack's Order. Otherwise they give T, Z, C.
func (s Stack) KeepsOrder() bool { return s.isStoredInOrder() || s.T*s.Z*s.C <= maxListedPlanes }

func (s Stack) length(letter byte) int { return map[byte]int{'T': s.T, 'Z': s.Z, 'C': s.C}[letter] }

func (s Stack) isStoredInOrder() bool {
	isFlat := func(letter byte) bool { return s.length(letter) == 1 }
	return slices.Equal(slices.DeleteFunc([]byte(s.Order), isFlat), slices.DeleteFunc([]byte("TZC"), isFlat))
}

func (h *Head) measure() {
	const alignment = 64
	size := int64(len(h.header())+len(h.directory(0, 0))) + (h.planes-1)*int64(len(h.directory(1, 0)))
	h.Size = (size + alignment - 1) / alignment * alignment
}

// Write writes all the head, a directory at a time.
func (h *Head) Write(ctx context.Context, w io.Writer) error {
	part, at := h.header(), int64(0)
	for plane := int64(0); plane <= h.planes; plane++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
		at += int64(len(part))
		if plane < h.planes {
			part = h.directory(plane, at)
		}
	}
	_, err := w.Write(make([]byte, h.Size-at))
	return err
}

func (h *Head) header() []byte {
	if h.stack.Big {
		return binary.LittleEndian.AppendUint64([]byte("II+\x00\x08\x00\x00\x00"), 16)
	}
	return binary.LittleEndian.AppendUint32([]byte("II*\x00"), 8)
}

// An entry is a field that is to be written.
type entry struct {
	tag, kind uint16
	count     int
	data      []byte
}

// The types of fields that are written.
const (
	kindByte     = 1
	kindText     = 2
	kindShort    = 3
	kindLong     = 4
	kindRational = 5
	kindLong8    = 16
)

func appendWord(b []byte, value int64, size int) []byte {
	return binary.LittleEndian.AppendUint64(b, uint64(value))[:len(b)+size]
}

func numberEntry[N int | int64](tag, kind uint16, values ...N) entry {
	size := map[uint16]int{kindShort: 2, kindLong: 4, kindLong8: 8}[kind]
	e := entry{tag: tag, kind: kind, count: len(values)}
	for _, value := range values {
		e.data = appendWord(e.data, int64(value), size)
	}
	return e
}

func textEntry(tag uint16, text string) entry {
	return entry{tag, kindText, len(text) + 1, append([]byte(text), 0)}
}

// entries returns the fields of a plane's directory, in order of tag.
func (h *Head) entries(plane int64) []entry {
	s := h.stack
	rows := min(max(stripBytes/h.rowBytes, 1), int64(s.Height))
	var offsets, sizes []int64
	for at := int64(0); at < h.planeBytes; at += rows * h.rowBytes {
		offsets = append(offsets, h.Size+plane*h.planeBytes+at)
		sizes = append(sizes, min(rows*h.rowBytes, h.planeBytes-at))
	}
	var wordKind uint16 = kindLong
	if s.Big {
		wordKind = kindLong8
	}
	photometric, colors := 1, 1 // black is zero
	if s.IsRGB {
		photometric, colors = RGB, 3
	}
	all := []entry{
		numberEntry(tagImageWidth, kindLong, s.Width),
		numberEntry(tagImageLength, kindLong, s.Height),
		numberEntry(tagBitsPerSample, kindShort, slices.Repeat([]int{s.Bits}, s.Samples)...),
		numberEntry(tagCompression, kindShort, Uncompressed),
		numberEntry(tagPhotometric, kindShort, photometric),
		numberEntry(tagStripOffsets, wordKind, offsets...),
		numberEntry(tagSamplesPerPixel, kindShort, s.Samples),
		numberEntry(tagRowsPerStrip, kindLong, rows),
		numberEntry(tagStripByteCounts, wordKind, sizes...),
		resolutionEntry(tagXResolution, s.Steps['X']),
		resolutionEntry(tagYResolution, s.Steps['Y']),
		numberEntry(tagPlanarConfig, kindShort, 1),
		numberEntry(tagResolutionUnit, kindShort, 1), // none, since the descriptions name it
		numberEntry(tagSampleFormat, kindShort, slices.Repeat([]int{s.SampleFormat}, s.Samples)...),
	}
	if s.Samples > colors {
		all = append(all, numberEntry(tagExtraSamples, kindShort, make([]int, s.Samples-colors)...))
	}
	if plane == 0 {
		all = append(all, h.notes...)
	}
	slices.SortStableFunc(all, func(a, b entry) int { return int(a.tag) - int(b.tag) })
	return all
}

// resolutionEntry states the pixels in a unit, as a fraction: the exact one for a size of few decimals, and else one of large terms.
func resolutionEntry(tag uint16, step Step) entry {
	const most = math.MaxInt32
	pixels, units := 1.0, 1.0
	switch millionths := math.Round(step.Size * 1e6); {
	case step.Size == 0:
	case millionths/1e6 == step.Size && millionths <= most:
		pixels, units = 1e6, millionths
	case step.Size > 1:
		pixels = max(math.Floor(most/step.Size), 1)
		units = min(math.Round(pixels*step.Size), most)
	default:
		units = max(math.Floor(most*step.Size), 1)
		pixels = min(math.Round(units/step.Size), most)
	}
	return entry{tag, kindRational, 1, appendWord(appendWord(nil, int64(pixels), 4), int64(units), 4)}
}

// directory returns that of a plane, for the offset at, followed by the values that do not fit into it. The next one lies right behind.
func (h *Head) directory(plane, at int64) []byte {
	word, countBytes := 4, 2
	if h.stack.Big {
		word, countBytes = 8, 8
	}
	entries := h.entries(plane)
	end := at + int64(countBytes+len(entries)*(4+2*word)+word)
	table := appendWord(nil, int64(len(entries)), countBytes)
	var values []byte
	for _, e := range entries {
		table = appendWord(table, int64(e.tag), 2)
		table = appendWord(table, int64(e.kind), 2)
		table = appendWord(table, int64(e.count), word)
		if len(e.data) <= word {
			table = append(table, e.data...)
			table = append(table, make([]byte, word-len(e.data))...)
			continue
		}
		table = appendWord(table, end+int64(len(values)), word)
		values = append(values, e.data...)
		values = append(values, make([]byte, len(e.data)%2)...)
	}
	next := end + int64(len(values))
	if plane == h.planes-1 {
		next = 0
	}
	return append(appendWord(table, next, word), values...)
}
