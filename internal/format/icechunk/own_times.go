package icechunk

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Icechunk records of a virtual chunk's file only a whole second that it must not be newer than. So an older
// file could take its place unnoticed. The schemas have no field for more, and reserve "extra" for their own future.
// A manifest of ours says more in two places that Icechunk does not read. It drops both when it rewrites the manifest,
// so neither outlasts its truth.

const (
	// ownTimesWriter is the writer's name in a manifest whose every NotAfter is an OwnTime.
	ownTimesWriter = "gozarr own-times-1"
	// exactTimesMagic may end the body of such a manifest, which has one array. Before it, and after the
	// FlatBuffer, lies the Modified of each reference, in exactTimeBytes and little-endian.
	exactTimesMagic = "gozarr exact-times-1"
	exactTimeBytes  = 8
)

// hasOnlyOwnTimes reports whether some chunks have a time, and each that has one has its file's own.
func hasOnlyOwnTimes(chunks []Chunk) (some bool) {
	for _, c := range chunks {
		if c.Ref.NotAfter != 0 && !c.Ref.OwnTime {
			return false
		}
		some = some || c.Ref.OwnTime
	}
	return some
}

// appendExactTimes ends the body of a manifest.
func appendExactTimes(body []byte, chunks []Chunk) []byte {
	body = slices.Grow(body, len(chunks)*exactTimeBytes+len(exactTimesMagic))
	for _, c := range chunks {
		body = binary.LittleEndian.AppendUint64(body, uint64(c.Ref.Modified))
	}
	return append(body, exactTimesMagic...)
}

// findExactTimes sets exactTimes, if the manifest has them.
func (m *Manifest) findExactTimes() error {
	rest, found := bytes.CutSuffix(m.data, []byte(exactTimesMagic))
	if !found || !m.ownTimes {
		return nil
	}
	if len(m.Arrays) != 1 || m.Arrays[0].Len() > len(rest)/exactTimeBytes {
		return damaged("its files' times do not fit its chunks")
	}
	m.exactTimes = rest[len(rest)-m.Arrays[0].Len()*exactTimeBytes:]
	return nil
}

// exactTime returns the Modified of reference i.
func (m *Manifest) exactTime(i int) int64 {
	if m.exactTimes == nil {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(m.exactTimes[i*exactTimeBytes:]))
}
