// Package cudatest gives tests a GPU: the machine's own, or else a stand-in
// driver that it compiles. The host cannot touch the stand-in's device memory, and
// it refuses calls without a current context.
package cudatest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr/cuda"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
)

// IncludeVariable names the folder of NVIDIA's cuda.h, to compile the stand-in against.
// That checks every function name, constant and layout that package cuda uses.
const IncludeVariable = "GOZARR_CUDA_INCLUDE"

// Counter is a number that the stand-in keeps or obeys.
type Counter int32

// The stand-in's counters.
const (
	Copies        Counter = iota // calls so far
	PageableBytes                // copied so far, to or from ordinary host memory
	PinnedBytes                  // copied so far, to or from pinned memory
	PinnedHeld                   // bytes allocated now
	blocks                       // allocated now
	unfinished                   // writes that nobody has waited for
	pushed                       // contexts on any thread's stack
	FailIn                       // if positive, the copy that many from now fails
	Stall                        // while set, copies wait
	Stalled                      // copies that are waiting
	BusyStream                   // if not 0, a stream with work on it: copies fail until somebody has waited for it
)

var standIn struct {
	users atomic.Int32
	once  sync.Once
	err   error
	get   func(Counter) int64
	set   func(Counter, int64)
}

// Get reads the counter. Call [NeedStandIn] first.
func (c Counter) Get() int { return int(standIn.get(c)) }

// Set changes the counter. Call [NeedStandIn] first.
func (c Counter) Set(value int) { standIn.set(c, int64(value)) }

// Real reports whether the machine has an NVIDIA GPU.
func Real() bool {
	_, err := os.Stat("/dev/nvidiactl")
	return err == nil
}

// NeedStandIn skips a test that looks inside the driver, on a real GPU.
func NeedStandIn(t testing.TB) {
	t.Helper()
	if Real() {
		t.Skip("the driver is real")
	}
	Load(t)
}

// Load makes sure that package cuda will find a driver. With the stand-in, the
// test must leave no allocation, current context or unfinished write behind.
func Load(t testing.TB) {
	t.Helper()
	if Real() {
		return
	}
	if !canLoad {
		t.Skip("package cuda does not support this system")
	}
	compiler := testenv.Program(t, "cc")
	standIn.once.Do(func() { standIn.err = build(compiler, testenv.Root(t), t.TempDir()) })
	if standIn.err != nil {
		t.Fatal(standIn.err)
	}
	standIn.users.Add(1)
	t.Cleanup(func() {
		if standIn.users.Add(-1) == 0 && (blocks.Get() != 0 || pushed.Get() != 0 || unfinished.Get() != 0) {
			t.Errorf("left behind: %d allocations, %d current contexts, %d unfinished writes", blocks.Get(), pushed.Get(), unfinished.Get())
		}
	})
}

// build loads the stand-in under the real driver's name, by which package cuda then finds it.
func build(compiler, root, dir string) error {
	library := filepath.Join(dir, "libcuda.so.1")
	args := []string{"-std=c11", "-Wall", "-Werror", "-shared", "-fPIC", "-pthread", "-Wl,-soname,libcuda.so.1", "-o", library}
	if include := os.Getenv(IncludeVariable); include != "" {
		args = append(args, "-DNVIDIA_HEADER", "-I", include)
	}
	source := filepath.Join(root, "internal", "testing", "cudatest", "testdata", "driver.c")
	if out, err := exec.Command(compiler, append(args, source)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return load(library)
}

// Open opens a GPU until the test ends. It skips the test if there is no such GPU.
func Open(t testing.TB, ordinal int) *cuda.Device {
	t.Helper()
	Load(t)
	if count, err := cuda.Count(); err == nil && ordinal >= count {
		t.Skipf("the machine has %d GPUs", count)
	}
	gpu, err := cuda.Open(ordinal)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := gpu.Close(); err != nil {
			t.Error(err)
		}
	})
	return gpu
}

// New returns a zeroed C-order view that lasts as long as gpu.
func New(t testing.TB, gpu *cuda.Device, dtype nd.DType, shape ...int) nd.View {
	t.Helper()
	size := dtype.Size()
	for _, extent := range shape {
		size *= extent
	}
	memory, err := gpu.Alloc(size)
	if err != nil {
		t.Fatal(err)
	}
	v, err := memory.Buffer().View(dtype, shape...)
	if err != nil {
		t.Fatal(err)
	}
	return v
}
