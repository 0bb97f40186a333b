//go:build unix

package cli

import (
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

func TestPipefuncResumesAGrownSweep(t *testing.T) {
	dir := t.TempDir()
	for name, layout := range map[string]string{"plain": "--packed=false", "packed": "--packed"} {
		program := []string{layout, "--no-sync", "--", "sh", "-c", "[ {x}{y} != 25 ] && echo {x}{y}"}
		expectSweep(t, dir, 0, "", append([]string{"run", name, "--axis=x=1,3", "--axis=y=7"}, program...)...)
		expectSweep(t, dir, 1, "5/6 cells done", append([]string{"run", name, "--axis=x=1,2,3", "--axis=y=5,7"}, program...)...)
	}
	const want = "['array', 'mask'] [[17, 15], [37, 35], [27, None]]\n"
	if got := string(testenv.RunPython(t, "pipefunc", "testdata/pipefunc_grown.py", dir+"/plain", dir+"/packed")); got != strings.Repeat(want, 2) {
		t.Errorf("pipefunc has\n%swant for each layout\n%s", got, want)
	}
	// The record of the failure is out of date.
	expectSweep(t, dir, 0, `"done":6,"internal_shape"`, "status", "packed", "--json")
}
