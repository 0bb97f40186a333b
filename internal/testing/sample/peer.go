package sample

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

// ThroughPeer runs a script under zarr-python's interpreter, with args and then
// a file for each input, and returns what the script left in those files.
func ThroughPeer(t testing.TB, inputs [][]byte, args ...string) [][]byte {
	t.Helper()
	dir, first := t.TempDir(), len(args)
	for i, input := range inputs {
		args = append(args, filepath.Join(dir, strconv.Itoa(i)))
		if err := os.WriteFile(args[first+i], input, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	testenv.RunPython(t, "zarr", args...)
	outputs := make([][]byte, len(inputs))
	for i, path := range args[first:] {
		var err error
		if outputs[i], err = os.ReadFile(path); err != nil {
			t.Fatal(err)
		}
	}
	return outputs
}
