package blosc

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

// exchange has c-blosc read our chunk of each case, and returns ours and its own.
func exchange(t *testing.T, cases []testCase) (ours, theirs [][]byte) {
	testenv.Python(t, "zarr")
	dir := t.TempDir()
	write := func(name string, data []byte) {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, s := range samples() {
		write(s.name, s.data)
	}
	for i, c := range cases {
		ours = append(ours, mustEncode(t, c.data, c.Options))
		write(fmt.Sprint(i, ".ours"), ours[i])
	}
	list, err := json.Marshal(cases)
	if err != nil {
		t.Fatal(err)
	}
	write("cases.json", list)
	testenv.RunPython(t, "zarr", filepath.Join("testdata", "peer.py"), dir)
	for i := range cases {
		chunk, err := os.ReadFile(filepath.Join(dir, fmt.Sprint(i, ".theirs")))
		if err != nil {
			t.Fatal(err)
		}
		theirs = append(theirs, chunk)
	}
	return ours, theirs
}

func TestExchangeWithCBlosc(t *testing.T) {
	cases := testCases()
	_, theirs := exchange(t, cases)
	for i, c := range cases {
		checkChunk(t, c, theirs[i])
	}
}

func TestLZ4StoresAsLittleAsCBlosc(t *testing.T) {
	var cases []testCase
	for _, s := range samples() {
		for shuffle := range Bit + 1 {
			for _, level := range []int{5, 9} {
				cases = append(cases, testCase{Options{"lz4", level, shuffle, s.typeSize, 0}, s.name, 1 << 20, s.data[:1<<20]})
			}
		}
	}
	slack := [...]float64{None: 1.03, Byte: 1.03, Bit: 1.05}
	ours, theirs := exchange(t, cases)
	for i, c := range cases {
		checkChunk(t, c, theirs[i])
		if ratio := float64(len(ours[i])) / float64(len(theirs[i])); ratio > slack[c.Shuffle] {
			t.Errorf("%v: %d bytes, %.3f times c-blosc's", c, len(ours[i]), ratio)
		}
	}
}
