package jsondoc

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// decodeText returns a file as UTF-8 without a byte order mark. JSON begins
// with an ASCII character, so the zeros around it reveal UTF-16 and UTF-32.
// What is none of these is taken for Windows-1252, which Windows calls ANSI.
func decodeText(data []byte) string {
	var text string
	switch has := func(at int, b string) bool { return len(data) >= at && bytes.HasPrefix(data[at:], []byte(b)) }; {
	case has(0, "\xff\xfe\x00\x00") || has(1, "\x00\x00\x00") && len(data) > 4:
		text = fromUnits(data, 4, binary.LittleEndian)
	case has(0, "\x00\x00"):
		text = fromUnits(data, 4, binary.BigEndian)
	case has(0, "\xff\xfe") || has(1, "\x00"):
		text = fromUnits(data, 2, binary.LittleEndian)
	case has(0, "\xfe\xff") || has(0, "\x00"):
		text = fromUnits(data, 2, binary.BigEndian)
	case utf8.Valid(data):
		text = string(data)
	default:
		text = fromWindows1252(data)
	}
	return strings.TrimLeft(text, "\ufeff")
}

func fromUnits(data []byte, size int, order binary.ByteOrder) string {
	var units []uint16
	for ; len(data) >= size; data = data[size:] {
		if size == 2 {
			units = append(units, order.Uint16(data))
		} else {
			units = utf16.AppendRune(units, rune(order.Uint32(data)))
		}
	}
	return string(utf16.Decode(units))
}

func fromWindows1252(data []byte) string {
	// Elsewhere the code page agrees with Unicode.
	from0x80 := []rune("€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ")
	runes := make([]rune, len(data))
	for i, b := range data {
		if runes[i] = rune(b); b >= 0x80 && b < 0xa0 {
			runes[i] = from0x80[b-0x80]
		}
	}
	return string(runes)
}
