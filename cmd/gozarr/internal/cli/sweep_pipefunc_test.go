//go:build unix

package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
)

// expectSweep runs "gozarr sweep" in dir, and requires an exit status and some text in what it prints.
func expectSweep(t *testing.T, dir string, status int, want string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "gozarr", append([]string{"sweep"}, args...)...)
	cmd.Dir = dir
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) {
		t.Errorf("%q in %s: want status %d and %q, got %v:\n%s", args, filepath.Base(dir), status, want, cmd.ProcessState, out)
	}
}

func TestPipefuncResumesWhatWeContinued(t *testing.T) {
	const script = "testdata/pipefunc_run.py"
	root := t.TempDir()
	testenv.RunPython(t, "pipefunc", script, "start", root)
	// A kill in the middle of a write.
	if err := os.WriteFile(filepath.Join(root, "file_array/outputs/fit/__3__.pickle"), []byte("\x80\x05\x95\x1f\x00"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, storage := range []string{"file_array", "zarr_file_array"} {
		dir := filepath.Join(root, storage)
		continueFromGo(t, filepath.Join(dir, "outputs"))
		continueByCommand(t, dir)
	}
	// pipefunc has only fit[2, 1] and total[1] left to do.
	const want = `{"best": [1.5, 6.0, 4.0], "calls": ["fit 4.0 2", "total"], "curve": [[0.5, 7.0, 4.0], [-0.5, 8.0, "end"]], "fit": [` +
		`[{"by": "a b", "loss": 1.5}, {"by": "a b", "loss": 3.0}], [{"by": "Go", "loss": 6.0}, {"by": "=c 2 3", "loss": 6.5}], ` +
		`[{"by": "d 1 3", "loss": 4.0}, {"by": "d", "loss": 24.0}]], "total": [3, 5, [2, 5]]}`
	if got := string(testenv.RunPython(t, "pipefunc", script, "finish", root)); got != strings.Repeat(want+"\n", 2) {
		t.Errorf("pipefunc has\n%swant for each storage\n%s", got, want)
	}

	for _, storage := range []string{"file_array", "dict", "shared_memory_dict"} {
		dir := filepath.Join(root, "failed_"+storage)
		expectSweep(t, dir, 0, "y: 1 of 3 cells done, 1 missing, 1 failed", "status", ".")
		expectSweep(t, dir, 0, "x,value,error\n2,\"[0.5,2]\",\n0,,ZeroDivisionError: division by zero\n4,,\n", "table", "outputs/y", "--format", "csv")
	}
	// In a run of one function, a default can only be that function's.
	expectSweep(t, root, 0, "", "run", "alone/outputs/fit", "--", "echo", "[{rate}, {scale}]")
	expectSweep(t, root, 0, `2,,,"[2,3]"`, "table", "alone/outputs/fit", "--format", "csv")
	expectSweep(t, root, 1, "rewritten in one piece", "run", "failed_dict/outputs/y", "--", "echo", "{x}")
	if err := os.WriteFile(filepath.Join(root, "failed_file_array/outputs/y/__0__.pickle"), []byte("PAR1 a table PAR1"), 0o666); err != nil {
		t.Fatal(err)
	}
	expectSweep(t, root, 0, "keeping 1 cell that cannot be read", "run", "failed_file_array/outputs/y", "--", "echo", "{x}")
	expectSweep(t, root, 0, "keeping 1 cell that failed in pipefunc, first cell [1]: ZeroDivisionError", "run", "failed_file_array/outputs/y", "--", "echo", "{x}")
	expectSweep(t, root, 1, "Parquet; read the file with polars\ni=1  failed: ZeroDivisionError: division by zero\ni=2  4\n", "cat", "failed_file_array/outputs/y")
}

func continueFromGo(t *testing.T, outputs string) {
	ctx := t.Context()
	fit, err := sweep.Open[any](ctx, store.Local(filepath.Join(outputs, "fit")), "", sweep.Spec{})
	if err == nil {
		err = fit.DumpIndex(ctx, 2, map[string]any{"by": "Go", "loss": 6.0})
	}
	if err != nil {
		t.Fatal(err)
	}
	curve, err := sweep.Open[float64](ctx, store.Local(outputs), "curve", sweep.Spec{})
	if err == nil {
		_, err = sweep.RunBlocks(ctx, curve, func(context.Context, sweep.Cell) ([]float64, error) { return []float64{7, 8}, nil }, sweep.Part(1, 3))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func continueByCommand(t *testing.T, dir string) {
	for want, args := range map[string][]string{
		"give one of its outputs/NAME":        {".", "--axis", "seed=1,2", "--", "echo", "{seed}"},
		`no mapped output "fits"`:             {"outputs/fits", "--axis", "seed=1,2", "--", "echo", "{seed}"},
		`has "1" at position 0, not "2"`:      {"outputs/fit", "--axis", "seed=2,1", "--", "echo", "{seed}"},
		"has 2 values, not 3":                 {"outputs/fit", "--axis", "seed=1:4", "--", "echo", "{seed}"},
		"has no input lr":                     {"outputs/fit", "--axis", "lr=0.5,2,4", "--", "echo", "{lr}"},
		"not as a parameter of output curve":  {"outputs/curve", "--", "echo", "{rate}{seed}"},
		"or has another value bound":          {"outputs/curve", "--", "echo", "[{rate}, {scale}]"},
		"also gives q":                        {"outputs/p", "--", "echo", "{seed}"},
		"computed from the output fit":        {"outputs/best", "--", "echo", "{rate}"},
		"not a list of the internal shape [2": {"outputs/curve", "--", "echo", "[{rate}]"},
	} {
		expectSweep(t, dir, 1, want, append([]string{"run"}, args...)...)
	}
	const fit = `case {rate}/{seed} in 2/2) loss=6.5;; 4/1) loss=4.0;; *) exit 3;; esac; echo '{"by": "{name} {seed} {scale}", "loss": '$loss'}'`
	expectSweep(t, dir, 1, "rate=4 name=d seed=2 scale=3: exit status 3", "run", "outputs/fit", "--axis", "rate=0.5,2,4", "--axis", "scale=3", "--", "sh", "-c", fit)
	expectSweep(t, dir, 1, "another program", "run", "outputs/fit", "--", "echo", "{rate} {name} {seed}")
	expectSweep(t, dir, 0, "", "run", "outputs/curve", "--", "echo", `[{rate}, "end"]`)
	expectSweep(t, filepath.Join(dir, "outputs/total"), 0, "", "run", ".", "--part", "2/3", "--", "echo", "{table}")

	expectSweep(t, dir, 0, "rate,name,seed,loss,by\n0.5,a b,1,1.5,a b\n0.5,a b,2,3.0,a b\n2.0,'=c,1,6.0,Go\n2.0,'=c,2,6.5,'=c 2 3\n4.0,d,1,4.0,d 1 3\n4.0,d,2,,\n",
		"table", "outputs/fit", "--format", "csv")
	expectSweep(t, dir, 0, "rate,name,value\n0.5,a b,1.5\n2.0,'=c,\n4.0,d,\n", "table", "outputs/best", "--format", "csv")
	expectSweep(t, dir, 0, `{"rate":0.5,"value":[0.5,-0.5]},`, "table", "outputs/curve", "--format", "json")
	expectSweep(t, dir, 0, "table,value\n0,0\n3,6\n1,\n4,\n2,\n5,\n", "table", "outputs/twice", "--format", "csv")
	expectSweep(t, dir, 0, "i  value\n0  3\n1  -\n2  [2,5]\n", "table", "outputs/total")
}
