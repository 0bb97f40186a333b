package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Prefix returns the folder of a peer, which has its C libraries in lib and their headers in include.
func Prefix(t testing.TB, peer string) string {
	t.Helper()
	return filepath.Dir(filepath.Dir(Python(t, peer)))
}

// RerunWithLibraries runs the tests that match a pattern in a new process, which
// loads the C libraries of a peer before the system's. The pattern must not match the caller.
func RerunWithLibraries(t *testing.T, peer, pattern string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has LD_LIBRARY_PATH")
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", pattern)
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+filepath.Join(Prefix(t, peer), "lib"), "GOZARR_REQUIRE_ALL=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("with the libraries of %s: %v\n%s", peer, err, out)
	}
}
