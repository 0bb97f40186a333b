package jpeg2k

import (
	"encoding/binary"
	"strings"
	"testing"
)

func pack(fields ...any) string {
	var b []byte
	for _, field := range fields {
		if text, ok := field.(string); ok {
			field = []byte(text)
		}
		b, _ = binary.Append(b, binary.BigEndian, field)
	}
	return string(b)
}

func marker(code uint16, parameters string) string {
	return pack(code, uint16(2+len(parameters)), parameters)
}

func box(kind, contents string) string { return pack(uint32(8+len(contents)), kind, contents) }

const (
	gray   = "\x07\x01\x01"
	halved = "\x07\x02\x01"
	end    = "\xff\xd9"
)

// start begins a square image.
func start(extent, tile uint32, components string) string {
	size := pack(uint16(0), extent, extent, uint64(0), tile, tile, uint64(0), uint16(len(components)/3), components)
	return "\xff\x4f" + marker(0xff51, size)
}

// style has one resolution, whose precincts have 2^exponent rows and columns.
func style(layers uint16, exponent byte) string {
	return marker(markerCOD, pack("\x01\x00", layers, "\x00\x00\x04\x04\x00\x01", exponent*0x11))
}

func tilePart(tile uint16, parts byte, header string) string {
	return marker(markerSOT, pack(tile, uint32(15+len(header)), byte(0), parts)) + header + "\xff\x93\x00"
}

var (
	usual = style(1, 15)
	body  = usual + tilePart(0, 1, "") + end
	whole = start(512, 512, gray) + body
)

func file(header, codestream string) string {
	return jp2Signature + box("jp2h", header) + box("jp2c", codestream)
}

// cases gives a part of the error for each image, or nothing if there is none.
var cases = []struct{ mention, image string }{
	{"", whole},
	{"", whole + "\x00"},
	{"", file("", whole) + box("xml ", "")},
	{"", start(8, 8, gray+halved+halved) + body},
	{"", start(8, 8, gray) + usual + marker(markerSOT, strings.Repeat("\x00", 8)) + "\xff\x93\x00" + end},
	{"second image", whole + whole},
	{"EOF", whole[:len(whole)-2]},
	{"larger than the chunk", start(1<<30, 1<<30, gray) + body},
	{"larger than the chunk", start(512, 512, strings.Repeat(gray, 9000)) + body},
	{"empty", start(512, 0, gray) + body},
	{"16384 tiles", start(512, 4, gray) + body},
	{"tile 1 of the image is missing", start(512, 256, gray) + body},
	{"32 bits", start(8, 8, "\x1f\x01\x01") + body},
	{"different types", start(8, 8, gray+"\x08\x01\x01") + body},
	{"subsampling", start(8, 8, gray+halved) + body},
	{"nonlinear", start(8, 8, gray) + marker(markerNLT, "") + body},
	{"marker FF70", start(8, 8, gray) + marker(0xff70, style(1, 0)) + body},
	{"incomplete", start(8, 8, gray) + usual + tilePart(0, 2, "") + end},
	{"precincts", start(512, 512, gray) + style(1, 0) + tilePart(0, 1, "") + end},
	{"precincts", start(512, 512, gray) + usual + tilePart(0, 1, style(1, 0)) + end},
	{"precincts", start(512, 512, gray) + marker(markerCOC, "\x00\x01\x00\x04\x04\x00\x01\x00") + body},
	{"packets", start(512, 512, gray) + style(65535, 6) + tilePart(0, 1, "") + end},
	{"palette", file(box("pclr", ""), whole)},
	{"ICC", file(box("colr", "\x02\x00\x00icc."), whole)},
	{"order", file(box("cdef", "\x00\x01\x00\x00\x00\x00\x00\x03"), whole)},
}

func TestParse(t *testing.T) {
	for _, c := range cases {
		_, err := Parse([]byte(c.image), 512*512)
		if (err == nil) != (c.mention == "") || err != nil && !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%.100x: got %v, want %q", c.image, err, c.mention)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range cases {
		f.Add([]byte(c.image))
	}
	f.Fuzz(func(t *testing.T, image []byte) {
		const limit = 512 * 512
		if m, err := Parse(image, limit); err == nil && (m.samples() < 1 || m.samples() > limit) {
			t.Errorf("it accepts %d samples", m.samples())
		}
	})
}
