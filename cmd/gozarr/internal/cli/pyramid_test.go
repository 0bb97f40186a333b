package cli

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

func TestPeersReadPyramids(t *testing.T) {
	python, dir := testenv.Python(t, "images"), t.TempDir()
	cmd := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "pyramid_peers.py"), dir)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestPyramidOnSlurm(t *testing.T) {
	conf, c := testenv.Var(t, "GOZARR_TEST_SLURM_CONF"), newToSeries(t)
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	gozarr := func(args ...string) string {
		t.Helper()
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, "gozarr", args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = c.dir, &output, &output, append(os.Environ(), "SLURM_CONF="+conf)
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		if err := cmd.Run(); err != nil {
			t.Fatal(err, &output)
		}
		return output.String()
	}
	flags := []string{"--axes=z,y,x", "--scale=0.5,0.5,0.5", "--unit=um", "--levels=4", "--chunks=32,16,16", "--max-memory=512KiB", "--no-sync"}
	gozarr(append([]string{"pyramid", c.src, "alone.zarr"}, flags...)...)
	// Two parts spread, write twice, and leave the small levels to the finish.
	if output := gozarr(append([]string{"pyramid", c.src, c.dst, "--slurm=2"}, flags...)...); !strings.Contains(output, "7 of 7 tasks are done") {
		t.Error(output)
	}
	gozarr("diff", "alone.zarr", c.dst)
	c.requireTidy()
}
