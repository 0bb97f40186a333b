package ucx

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/gozarr/zarr/transfer/internal/wire"
)

const (
	endMagic = "GZTE"
	// maxControl is more than the largest header, and than the end of a million sends.
	maxControl = 8 << 20
)

// control is a message under [ControlTag]: a header, the end, or else a greeting.
type control struct {
	header *wire.Header
	end    bool
	// givenUp holds the numbers of the views whose memory the sender has taken back.
	givenUp []uint64
}

func appendEnd(b []byte, givenUp []uint64) []byte {
	b = append(b, endMagic...)
	for _, number := range givenUp {
		b = binary.LittleEndian.AppendUint64(b, number)
	}
	return b
}

func parseControl(b []byte, last *wire.NamedType) (c control, err error) {
	if len(b) == 0 {
		return c, nil
	}
	if numbers, ok := bytes.CutPrefix(b, []byte(endMagic)); ok && len(numbers)%wire.WordSize == 0 {
		c.end = true
		for ; len(numbers) > 0; numbers = numbers[wire.WordSize:] {
			c.givenUp = append(c.givenUp, binary.LittleEndian.Uint64(numbers))
		}
		return c, nil
	}
	if size, err := wire.HeaderSize(b); err != nil || size != len(b) {
		return c, fmt.Errorf("%w: the %d bytes under ControlTag, which begin with %.5q, are no header of this version", wire.ErrProtocol, len(b), b)
	}
	h, err := wire.ParseHeader(b, last)
	if err != nil {
		return c, err
	}
	if h.Form.IsHandle() {
		return c, fmt.Errorf("%w: UCX carries no handles", wire.ErrProtocol)
	}
	return control{header: &h}, nil
}
