package zipstore

import (
	"archive/zip"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// unicodePathField is Info-ZIP's extra field: a version, the CRC of the name in the header, and the name in UTF-8.
const unicodePathField = 0x7075

// extraFields yields the id of each extra field, and the field with its four bytes of id and size.
func extraFields(extra []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(extra) >= 4 {
			n := min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra))
			if !yield(binary.LittleEndian.Uint16(extra), extra[:n]) {
				return
			}
			extra = extra[n:]
		}
	}
}

// decodeName returns an entry's name as text (APPNOTE, appendix D), and whether
// it is stored in code page 437. Many archivers write UTF-8 without setting its flag.
func decodeName(header *zip.FileHeader) (name string, inCodePage bool) {
	if header.Flags&flagUTF8 != 0 {
		return header.Name, false
	}
	for id, field := range extraFields(header.Extra) {
		if id != unicodePathField || len(field) <= 9 || field[4] != 1 || !utf8.Valid(field[9:]) {
			continue
		}
		// The CRC differs if a program that does not know the field has renamed the entry.
		if binary.LittleEndian.Uint32(field[5:]) == crc32.ChecksumIEEE([]byte(header.Name)) {
			return string(field[9:]), false
		}
	}
	if utf8.ValidString(header.Name) {
		return header.Name, false
	}
	name, _ = charmap.CodePage437.NewDecoder().String(header.Name) // every byte has a character
	return name, true
}

// cleanName undoes the ways in which archivers spell a relative path.
func cleanName(header *zip.FileHeader) string {
	name, _ := decodeName(header)
	madeOnDOS := header.CreatorVersion>>8 == 0
	if madeOnDOS && !strings.Contains(name, "/") || isWindowsPath(name) {
		name = strings.ReplaceAll(name, `\`, "/")
	}
	return strings.TrimPrefix(strings.TrimLeft(name, "/"), "./")
}

// isWindowsPath reports whether a name ends in a backslash, or in one and the name of a document or a chunk.
func isWindowsPath(name string) bool {
	at := strings.LastIndexByte(name, '\\')
	if at < 0 {
		return false
	}
	last := name[at+1:]
	isChunk := strings.Trim(strings.TrimPrefix(last, "c"), "0123456789.") == ""
	return isChunk || slices.Contains([]string{"zarr.json", ".zarray", ".zgroup", ".zattrs", ".zmetadata"}, last)
}

// setCleanName gives a header its clean name in UTF-8. A name that needs no
// cleaning stays in its code page, since that may be another than 437.
func setCleanName(header *zip.FileHeader) {
	clean := cleanName(header)
	if name, inCodePage := decodeName(header); inCodePage && name == clean {
		return
	}
	header.Name = clean
	if utf8.ValidString(clean) {
		header.Flags |= flagUTF8
	}
}

// compareEntries puts every zarr.json first, level by level, as OME-Zarr's RFC-9 asks. The rest go by name.
func compareEntries(a, b *entry) int {
	rank := func(e *entry) uint {
		if path.Base(e.name) != "zarr.json" {
			return ^uint(0)
		}
		return uint(strings.Count(e.name, "/"))
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.name, b.name))
}
