package tiff

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/gozarr/zarr/internal/sys/mem"
)

// imageJSettings are the lines of ImageJ's description, by key.
type imageJSettings map[string]string

func parseImageJ(descriptions [2]string) imageJSettings {
	for _, text := range descriptions {
		if !strings.HasPrefix(text, "ImageJ=") && !strings.HasPrefix(text, "SCIFIO=") {
			continue
		}
		settings := imageJSettings{}
		for line := range strings.Lines(text) {
			key, value, _ := strings.Cut(line, "=")
			settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
		return settings
	}
	return nil
}

// count returns 1 for an absent key, and 0 for a value that is no count.
func (s imageJSettings) count(key string) int {
	n, err := strconv.Atoi(cmp.Or(s[key], "1"))
	if err != nil {
		return 0
	}
	return max(n, 0)
}

// number returns 0 for a value that is no number.
func (s imageJSettings) number(key string) float64 {
	x, _ := strconv.ParseFloat(s[key], 64)
	return x
}

// unit undoes the escapes with which ImageJ writes "µm".
func (s imageJSettings) unit(key, fallback string) string {
	unit := cmp.Or(s[key], fallback)
	if plain, err := strconv.Unquote(`"` + unit + `"`); err == nil {
		return validText([]byte(plain))
	}
	return unit
}

// imageJSeries returns the hyperstack that ImageJ describes, or nil if there is none that fits the pages.
func (f *File) imageJSeries(ctx context.Context, d *directory, descriptions [2]string) ([]*Series, error) {
	settings, first := parseImageJ(descriptions), f.Pages[0]
	if settings == nil || first.Check() != nil {
		return nil, nil
	}
	lengths := map[rune]int{'T': settings.count("frames"), 'Z': settings.count("slices"), 'C': settings.count("channels")}
	channels := lengths['C']
	// Some writers count the samples of a page as channels.
	if channels == first.Planes || channels == first.Samples && settings.count("images") == lengths['T']*lengths['Z'] {
		lengths['C'] = 1
	}
	count, ok := mem.Product(lengths['T'], lengths['Z'], lengths['C'])
	if !ok || count == 0 {
		return nil, nil
	}
	shape, axes := []int{1}, "I"
	if count == 1 {
		count = len(f.Pages)
		if count == 1 {
			count = max(settings.count("images"), 1)
		}
		shape[0] = count
	}
	// The order names the fastest axis first.
	order := []rune(strings.ToUpper(settings["order"]))
	if string(slices.Sorted(slices.Values(order))) != "CTZ" {
		order = []rune("CZT")
	}
	for _, letter := range slices.Backward(order) {
		shape = append(shape, lengths[letter])
		axes += string(letter)
	}
	s := stack(first, nil, shape, axes)
	switch {
	case count == len(f.Pages):
		s.Pages = f.Pages
	case count < len(f.Pages):
		return nil, nil
	default:
		s.Run = f.runFrom(ctx, 0, count)
		if s.Run == 0 {
			return nil, nil
		}
	}
	s.Calibration = settings.calibration(d, channels)
	return []*Series{s}, d.err
}

func (s imageJSettings) calibration(d *directory, channels int) Calibration {
	var c Calibration
	unit := s.unit("unit", "")
	if x := d.numbers(tagXResolution); x != nil && unit != "" {
		c.setStep('X', 1/x[0], unit)
	}
	if y := d.numbers(tagYResolution); y != nil && unit != "" {
		c.setStep('Y', 1/y[0], s.unit("yunit", unit))
	}
	// ImageJ leaves out a spacing of 1.
	if s["spacing"] == "" && unit != "" && s.count("slices") > 1 {
		c.setStep('Z', 1, s.unit("zunit", unit))
	}
	c.setStep('Z', s.number("spacing"), s.unit("zunit", unit))
	c.setStep('T', s.number("finterval"), s.unit("tunit", "s"))
	blocks := d.imageJBlocks()
	c.ChannelNames = imageJNames(blocks[imageJLabels], channels, d.file.order)
	c.ChannelColors = imageJColors(blocks[imageJLookups], channels)
	c.ChannelRanges = s.ranges(blocks[imageJRanges], channels, d.file.order)
	return c
}

// imageJNames returns the names of the channels, if the label of every plane is that of its channel.
func imageJNames(labels [][]byte, channels int, order binary.ByteOrder) (names []string) {
	if channels == 0 || len(labels)%channels != 0 {
		return nil
	}
	for i, label := range labels {
		if i < channels {
			names = append(names, decodeUTF16(label, order))
		} else if !bytes.Equal(label, labels[i%channels]) {
			return nil
		}
	}
	return names
}

// imageJColors returns the brightest colour of each channel's lookup table, which has 256 levels of red, then of green, then of blue.
func imageJColors(lookups [][]byte, channels int) (colors []string) {
	const levels = 256
	if len(lookups) != channels {
		return nil
	}
	for _, table := range lookups {
		if len(table) != 3*levels {
			return nil
		}
		colors = append(colors, fmt.Sprintf("%02X%02X%02X", slices.Max(table[:levels]), slices.Max(table[levels:2*levels]), slices.Max(table[2*levels:])))
	}
	return colors
}

// ranges returns the contrast limits of the channels. Those of a single channel may be in the description.
func (s imageJSettings) ranges(blocks [][]byte, channels int, order binary.ByteOrder) [][]float64 {
	limits := []float64{s.number("min"), s.number("max")}
	if len(blocks) == 1 {
		limits = make([]float64, len(blocks[0])/8)
		_, _ = binary.Decode(blocks[0], order, limits) // the block has room for them
	}
	if len(limits) != 2*channels {
		return nil
	}
	ranges := slices.Collect(slices.Chunk(limits, 2))
	if slices.ContainsFunc(ranges, func(r []float64) bool { return !(r[0] < r[1]) || math.IsInf(r[1]-r[0], 0) }) {
		return nil
	}
	return ranges
}

// The start of ImageJ's private field, and the kinds of its blocks: "IJIJ", "labl", "luts" and "rang".
const imageJMagic, imageJLabels, imageJLookups, imageJRanges = 0x494a494a, 0x6c61626c, 0x6c757473, 0x72616e67

// imageJBlocks returns the blocks of ImageJ's private field by their kinds. Their sizes are in a
// second field. The first block lists the kinds of the others, and how many there are of each.
func (d *directory) imageJBlocks() map[uint32][][]byte {
	order := d.file.order
	if d.field(tagImageJByteCounts).count > maxNumbers {
		return nil
	}
	data := d.bytes(d.field(tagImageJMetadata), maxFieldBytes)
	var blocks [][]byte
	for _, size := range d.numbers(tagImageJByteCounts) {
		if size < 0 || size > float64(len(data)) {
			return nil
		}
		blocks = append(blocks, data[:int(size)])
		data = data[int(size):]
	}
	if len(blocks) == 0 || len(blocks[0]) < 4 || order.Uint32(blocks[0]) != imageJMagic {
		return nil
	}
	header, blocks := blocks[0][4:], blocks[1:]
	byKind := map[uint32][][]byte{}
	for ; len(header) >= 8; header = header[8:] {
		count := min(int64(order.Uint32(header[4:])), int64(len(blocks)))
		byKind[order.Uint32(header)] = blocks[:count]
		blocks = blocks[count:]
	}
	return byKind
}

func decodeUTF16(b []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(b)/2)
	for i := range units {
		units[i] = order.Uint16(b[2*i:])
	}
	return string(utf16.Decode(units))
}
