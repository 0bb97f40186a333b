// Package ucptest finds UCX for tests, and compiles C programs against the library that they load.
package ucptest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
)

// Need ends a test that has no libucp.
func Need(t testing.TB) {
	t.Helper()
	if err := ucp.Load(); errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	} else if err != nil {
		testenv.Missing(t, err.Error())
	}
}

// Compile returns the path of the program built from a C file.
func Compile(t testing.TB, source string) string {
	t.Helper()
	Need(t)
	program := filepath.Join(t.TempDir(), "program")
	args := []string{"-Wall", "-Werror", "-o", program, source}
	include := "/usr/include"
	if library := os.Getenv(ucp.LibraryVariable); library != "" {
		folder := filepath.Dir(library)
		include = filepath.Join(folder, "..", "include")
		args = append(args, "-I", include, "-L", folder, "-Wl,-rpath,"+folder)
	}
	if _, err := os.Stat(filepath.Join(include, "ucp", "api", "ucp.h")); err != nil {
		testenv.Missing(t, "UCX's headers (libucx-dev)")
	}
	if out, err := exec.Command(testenv.Program(t, "cc"), append(args, "-lucp", "-lucs")...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}
