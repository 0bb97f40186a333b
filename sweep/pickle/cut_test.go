package pickle_test

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/format/pickleop"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/sweep/pickle"
)

func isCutShort(t *testing.T, data []byte) bool {
	t.Helper()
	cut, err := pickleop.IsCutShort(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return cut
}

// The values are full of 46, the opcode that ends a pickle, and the last two take several frames.
const cutSamples = `
import collections, datetime, pickle, numpy
small = [46, 11822, 2**70, "a.b", b"..", bytearray(b"."), {1.5: {None}}, frozenset([True]), (), (1, 2, 3, 4),
         numpy.arange(46, 49), datetime.date(2020, 1, 1), collections.OrderedDict(a=1)]
for value in small + small, [46] * 70000, [b"." * 70000, 46]:
    for protocol in 2, 4, 5:
        print(pickle.dumps(value, protocol).hex())
`

func TestEveryPrefixIsCutShort(t *testing.T) {
	for i, line := range strings.Fields(string(testenv.RunPython(t, "zarr", "-c", cutSamples))) {
		data, err := hex.DecodeString(line)
		if err != nil {
			t.Fatal(err)
		}
		if isCutShort(t, data) || isCutShort(t, append(data, "more"...)) {
			t.Errorf("sample %d is whole", i)
		}
		for n := range data {
			startsFrame := data[n] == 0x95
			if (n < 1000 || n > len(data)-30 || startsFrame) && !isCutShort(t, data[:n]) {
				t.Fatalf("sample %d is cut short at %d of %d bytes", i, n, len(data))
			}
		}
	}
}

func TestOtherBytesAreNotCutShort(t *testing.T) {
	for _, text := range []string{"Kx", "PAR1", "\x00\x00", "\x80\x05\xff", "(lp0\n"} {
		if isCutShort(t, []byte(text)) {
			t.Errorf("%q is no beginning of a pickle", text)
		}
	}
}

func FuzzIsCutShort(f *testing.F) {
	f.Add([]byte("\x80\x05\x95\x05\x00\x00\x00\x00\x00\x00\x00\x8c\x01.\x94."))
	f.Add([]byte("\x80\x02cmodule\nname\n)R."))
	f.Fuzz(func(t *testing.T, data []byte) {
		// A frame whose length is wrong can hide the end, which Unmarshal finds all the same.
		if isCutShort(t, data) && !bytes.Contains(data, []byte{0x95}) && pickle.Unmarshal(data, new(any)) == nil {
			t.Error("a whole pickle is taken for one that is cut short")
		}
	})
}
