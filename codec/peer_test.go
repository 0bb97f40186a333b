package codec_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/internal/testing/testenv"
)

// peerCase is an entry of the list that testdata/peer.py writes.
type peerCase struct {
	setup
	Folder, Key, Write string
	Tolerance          int
}

func readFile(t *testing.T, elem ...string) []byte {
	t.Helper()
	b, err := os.ReadFile(filepath.Join(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func writeFile(t *testing.T, data []byte, elem ...string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(elem...), data, 0o666); err != nil {
		t.Fatal(err)
	}
}

func largestDifference(a, b []byte) (largest int) {
	if len(a) != len(b) {
		return 256
	}
	for i := range a {
		largest = max(largest, int(a[i])-int(b[i]), int(b[i])-int(a[i]))
	}
	return largest
}

func TestPythonAndGoReadEachOther(t *testing.T) { swapWithPython(t, "zarr", "peer") }

// swapWithPython runs the cases that all_cases yields in a module of testdata.
func swapWithPython(t *testing.T, peer, module string) {
	t.Parallel()
	root := t.TempDir()
	testenv.RunPython(t, peer, "testdata/peer.py", "write", root, module)
	var cases []peerCase
	if err := unmarshal(readFile(t, root, "cases.json"), &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Name+"/"+c.Folder, func(t *testing.T) { c.swapChunks(t, filepath.Join(root, c.Folder)) })
	}
	checkPythonReads(t, peer, root)
}

func checkPythonReads(t *testing.T, peer, root string) {
	if faults := testenv.RunPython(t, peer, "testdata/peer.py", "read", root); len(faults) > 0 {
		t.Errorf("Python misreads our chunks:\n%s", faults)
	}
}

// swapChunks decodes Python's chunk, and puts ours in its place.
func (c peerCase) swapChunks(t *testing.T, folder string) {
	b, theirs := c.bind(t), readFile(t, folder, c.Key)
	got, err := b.decode(theirs)
	if d := largestDifference(got, readFile(t, folder, "read")); err != nil || d > c.Tolerance {
		t.Errorf("%v: decoded bytes differ by %d: %v", c.setup, d, err)
	}
	ours, err := b.encode(readFile(t, folder, "written"))
	switch {
	case c.Write == "refused":
		if !errors.Is(b.checkEncode(), codec.ErrUnsupported) {
			t.Errorf("%v: writing is not refused: %v", c.setup, err)
		}
	case err != nil:
		t.Errorf("%v: %v", c.setup, err)
	case c.Write == "same" && !bytes.Equal(ours, theirs):
		t.Errorf("%v: our chunk is not Python's", c.setup)
	default:
		writeFile(t, ours, folder, c.Key)
	}
}
