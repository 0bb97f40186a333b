package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/sweep"
	"github.com/gozarr/zarr/sweep/pickle"
)

// sweepCells returns the lines of sweep cat, with numbers as they are spelled.
func sweepCells(t *testing.T, args ...string) []map[string]any {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if run(t.Context(), append([]string{"sweep", "cat", "--format", "json"}, args...), nil, &stdout, &stderr) != exitDone {
		t.Fatalf("%v: %s", args, &stderr)
	}
	cells := []map[string]any{}
	for line := range bytes.Lines(stdout.Bytes()) {
		cells = append(cells, decodeExactly[map[string]any](t, line))
	}
	return cells
}

func decodeExactly[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestSweepReadsPipefuncsFolders(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "sweep", "expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	expected := decodeExactly[struct {
		Fixtures map[string]struct{ Cells []map[string]any }
		Pickles  map[string]any `json:"pickle_files"`
	}](t, data)
	if len(expected.Fixtures) == 0 || len(expected.Pickles) == 0 {
		t.Fatal("expected.json lists nothing")
	}
	root := testenv.Shared(t, "sweep", "fixtures")
	for name, fixture := range expected.Fixtures {
		for _, cell := range fixture.Cells {
			delete(cell, "label")
		}
		if diff := cmp.Diff(fixture.Cells, sweepCells(t, filepath.Join(root, name))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	for name, value := range expected.Pickles {
		if diff := cmp.Diff([]map[string]any{{"index": []any{}, "value": value}}, sweepCells(t, filepath.Join(root, name))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	for args, want := range map[[2]string]string{
		{"status", "run"}:        "v: 2 of 2 cells done, 0 missing, over i (2)\n",
		{"cat", "run"}:           "t  114\n",
		{"cat", "run/outputs/z"}: "i=1  j=2  25\n",
		{"cat", "values"}:        "\n27  array([0, 2, 4])\n",
	} {
		var out bytes.Buffer
		if run(t.Context(), []string{"sweep", args[0], filepath.Join(root, args[1])}, nil, &out, &out) != exitDone || !strings.Contains(out.String(), want) {
			t.Errorf("%v lacks %q:\n%s", args, want, &out)
		}
	}
}

func TestSweepOnSlurmSurvivesAKilledWorker(t *testing.T) {
	conf := testenv.Var(t, "GOZARR_TEST_SLURM_CONF")
	testenv.Program(t, "sbatch")
	dir := t.TempDir()
	// The first run of cell 5 kills the worker that started it.
	const program = `if [ "$1" = 5 ] && mkdir killed 2>/dev/null; then kill -9 $PPID; exit; fi; echo $(($1 * $1))`
	cmd := exec.CommandContext(t.Context(), "gozarr", "sweep", "run", "out.zarr", "--axis", "n=0:12", "--slurm", "2", "--no-sync",
		"--", "sh", "-c", program, "sh", "{n}")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SLURM_CONF="+conf)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if _, err := os.Stat(filepath.Join(dir, "killed")); err != nil {
		t.Fatalf("no worker was killed: %v", err)
	}
	cells := sweepCells(t, filepath.Join(dir, "out.zarr"))
	for n := range 12 {
		if want := json.Number(strconv.Itoa(n * n)); cells[n]["value"] != want {
			t.Errorf("cell %d is %v, want %v", n, cells[n], want)
		}
	}
}

func TestSweepTellsPipefuncsErrorsFromResults(t *testing.T) {
	dir := t.TempDir()
	a, err := sweep.OpenOrCreate[any](t.Context(), store.Local(dir), "", sweep.Spec{Shape: []int{3}})
	if err != nil {
		t.Fatal(err)
	}
	snapshot := pickle.Object{
		Class: pickle.Global{Module: "pipefunc.exceptions", Name: "ErrorSnapshot"},
		State: map[string]any{"exception": pickle.Object{Class: pickle.Global{Module: "builtins", Name: "MemoryError"}, Called: true}},
	}
	if err := errors.Join(a.DumpIndex(t.Context(), 0, 1), a.DumpIndex(t.Context(), 1, snapshot)); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"status":            "1 of 3 cells done, 1 missing, 1 failed, over 3\n  #x.\n",
		"status --json":     `"done":1,"failed":1,`,
		"cat":               "0  1\n1  failed: MemoryError\n2  missing\n",
		"cat --format json": `{"index":[1],"failed":"MemoryError","snapshot":{"type":"object",`,
	} {
		var out bytes.Buffer
		if run(t.Context(), append(strings.Fields("sweep "+args), dir), nil, &out, &out) != exitDone || !strings.Contains(out.String(), want) {
			t.Errorf("%s lacks %q:\n%s", args, want, &out)
		}
	}
}
