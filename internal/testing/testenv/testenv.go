// Package testenv finds the peers, programs and servers that some tests need.
//
// A test whose need is absent is skipped, or fails when GOZARR_REQUIRE_ALL is
// set, as it is in continuous integration.
package testenv

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// SeedProperties makes the property tests of package rapid repeat themselves, unless a flag gives another seed. Call it from init.
func SeedProperties() {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
}

// Missing ends a test that lacks what it needs.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("GOZARR_REQUIRE_ALL") != "" {
		t.Fatalf("missing %s", what)
	}
	t.Skipf("missing %s", what)
}

// Var returns an environment variable, such as a test server's address.
func Var(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, "the environment variable "+name)
	}
	return value
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "the program "+name)
	}
	return path
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatal("the test does not run inside the module")
		}
		dir = parent
	}
}

// Shared returns a path in the corpus folder "shared" beside the checkout. No script
// can install that folder, so without it a test skips even if all else is required.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	shared := filepath.Join(Root(t), "..", "shared")
	if _, err := os.Stat(shared); err != nil {
		t.Skip(err)
	}
	return existing(t, filepath.Join(append([]string{shared}, elem...)...))
}

// Python returns the interpreter of a peer that bench/peers installed:
// "zarr", "formats", "images", "codecs", "pipefunc", "ucxx" or "tensorstore". That script lists what each has.
func Python(t testing.TB, peer string) string {
	t.Helper()
	root := os.Getenv("ZARR_PEERS")
	if root == "" {
		cache := os.Getenv("XDG_CACHE_HOME")
		if cache == "" {
			cache = filepath.Join(os.Getenv("HOME"), ".cache")
		}
		root = filepath.Join(cache, "zarr-peers")
	}
	return existing(t, filepath.Join(root, peer, "bin", "python"))
}

// RunPython runs a peer's interpreter with args and returns its standard output.
func RunPython(t testing.TB, peer string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Python(t, peer), append([]string{"-B", "-W", "ignore"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s%s", peer, args, err, out, &stderr)
	}
	return out
}

func existing(t testing.TB, path string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		Missing(t, path)
	}
	return path
}
