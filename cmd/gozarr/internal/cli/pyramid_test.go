package cli

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
)

func TestPeersReadPyramids(t *testing.T) {
	python, dir := testenv.Python(t, "images"), t.TempDir()
	cmd := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "pyramid_peers.py"), dir)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
