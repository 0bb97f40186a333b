package ucx

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gozarr/zarr/transfer/internal/wire"
)

// endSample is frozen: every later version must still read it.
const endSample = "GZTE\x02\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00"

func TestTheEnd(t *testing.T) {
	c, err := parseControl([]byte(endSample), new(wire.NamedType))
	if err != nil || !c.end || !slices.Equal(c.givenUp, []uint64{2, 256}) || string(appendEnd(nil, c.givenUp)) != endSample {
		t.Errorf("got %+v and error %v", c, err)
	}
}

func FuzzControl(f *testing.F) {
	f.Add([]byte(endSample))
	f.Add([]byte(endSample[:7]))
	f.Add([]byte{})
	samples, _ := filepath.Glob("../testdata/v1-*.bin")
	for _, path := range samples {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		size, _ := wire.HeaderSize(data)
		f.Add(data[:size])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		switch c, err := parseControl(data, new(wire.NamedType)); {
		case err != nil:
			if !errors.Is(err, wire.ErrProtocol) {
				t.Error(err)
			}
		case c.end:
			if !slices.Equal(appendEnd(nil, c.givenUp), data) {
				t.Errorf("%q was read as %v", data, c.givenUp)
			}
		case c.header == nil:
			if len(data) > 0 {
				t.Errorf("%q was read as a greeting", data)
			}
		case !c.header.LengthAgrees() || c.header.Form.IsHandle():
			t.Errorf("%+v was accepted", c.header)
		}
	})
}
