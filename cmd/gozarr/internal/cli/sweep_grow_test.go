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

func TestSweepOnSlurmGrowsTimesOutAndRetries(t *testing.T) {
	t.Setenv("SLURM_CONF", testenv.Var(t, "GOZARR_TEST_SLURM_CONF"))
	testenv.Program(t, "sbatch")
	dir := t.TempDir()
	// The first attempt at cell 2 hangs, and a second run of an old cell would fail.
	program := []string{"--no-sync", "--", "sh", "-c", `if mkdir {n}; then [ {n} != 2 ] || sleep 600; else [ {n} = 2 ] || exit 1; fi; echo {n}`}
	expectSweep(t, dir, 0, "", append([]string{"run", "out", "--axis=n=1,3"}, program...)...)
	expectSweep(t, dir, 0, "gained 2 values", append([]string{"run", "out", "--axis=n=0:4", "--slurm=2", "--timeout=2s", "--retries=1"}, program...)...)
	expectSweep(t, dir, 0, "n=1  1\nn=3  3\nn=0  0\nn=2  2\n", "cat", "out")
}
