package cuda_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/zarr/cuda"
	"github.com/gozarr/zarr/internal/testing/cudatest"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/nd"
)

func TestMain(m *testing.M) {
	testproc.Main(m, map[string]func([]string) error{"open": func([]string) error {
		_, err := cuda.Open(0)
		fmt.Println(errors.Is(err, cuda.ErrNoDriver), err)
		return nil
	}})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func second[T any](_ T, err error) error { return err }

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func packed(v nd.View) []byte { return must(must(v.Clone()).Bytes()) }

func pointer(v nd.View) uintptr { return must(cuda.Describe(v)).Pointer }

func TestExample(t *testing.T) {
	cudatest.Load(t)
	Example()
}

// A new process has not loaded the stand-in.
func TestNoDriver(t *testing.T) {
	line := testproc.Start(t, "open").Line()
	if cudatest.Real() || strings.HasPrefix(line, "false cuInit") {
		t.Skip("the machine has a driver")
	}
	if !strings.HasPrefix(line, "true no CUDA driver was found") {
		t.Errorf("got %s", line)
	}
}

// With the variable set, the other tests run on a stand-in that NVIDIA's header declared.
func TestHeaderIsUsed(t *testing.T) {
	cudatest.NeedStandIn(t)
	if _, err := os.Stat(filepath.Join(testenv.Var(t, cudatest.IncludeVariable), "cuda.h")); err != nil {
		t.Error(err)
	}
}

func TestAllocation(t *testing.T) {
	gpu := cudatest.Open(t, 0)
	for _, size := range []int{0, 1, 1000} {
		onDevice, pinned := must(gpu.Alloc(size)), must(gpu.AllocPinned(size))
		d, p := must(onDevice.Buffer().View(nd.Uint8, size)), must(pinned.Buffer().View(nd.Uint8, size))
		if zeros := make([]byte, size); !bytes.Equal(packed(d), zeros) || !bytes.Equal(must(p.Bytes()), zeros) {
			t.Errorf("%v or %v is not zero", d, p)
		}
		wantError(t, second(d.Bytes()), nd.ErrDeviceMemory)
		wantError(t, second(d.Buffer().Bytes()), nd.ErrDeviceMemory)
		wantError(t, errors.Join(onDevice.Close(), onDevice.Close(), pinned.Close()), nil)
	}
	wantError(t, second(gpu.Alloc(-1)), fs.ErrInvalid)
	wantError(t, second(cuda.Open(must(cuda.Count()))), fs.ErrInvalid)
	err, _ := errors.AsType[*cuda.Error](second(gpu.Alloc(math.MaxInt >> 18)))
	if err == nil || *err != (cuda.Error{Call: "cuMemAlloc", Code: 2, Name: "CUDA_ERROR_OUT_OF_MEMORY"}) {
		t.Errorf("too much memory gave %v", err)
	}
}

func TestUseAfterClose(t *testing.T) {
	gpu := cudatest.Open(t, 0)
	closed, host := must(gpu.Alloc(16)), must(nd.ViewOf([]int32{1, 2, 3, 4}, 2, 2))
	live, pinned := cudatest.New(t, gpu, nd.Int32, 2, 2), must(must(gpu.AllocPinned(16)).Buffer().View(nd.Int32, 2, 2))
	check := func(v nd.View) {
		for _, err := range []error{
			nd.Copy(v, host), nd.Copy(host, v), nd.Copy(must(host.Transpose()), v), nd.Copy(live, v), v.Fill(nd.Fill{}), second(cuda.Describe(v)),
		} {
			wantError(t, err, nd.ErrReleased)
		}
	}
	wantError(t, closed.Close(), nil)
	check(must(closed.Buffer().View(nd.Int32, 2, 2)))
	wantError(t, gpu.Close(), nil)
	check(live)
	wantError(t, second(pinned.Bytes()), nd.ErrReleased)
	wantError(t, second(gpu.Alloc(1)), nd.ErrReleased)
}

func TestWrap(t *testing.T) {
	gpu := cudatest.Open(t, 0)
	owned := cudatest.New(t, gpu, nd.Uint8, 8)
	wrapped := must(gpu.Wrap(pointer(owned)+2, 6))
	alias := must(wrapped.Buffer().View(nd.Uint8, 6))
	wantError(t, nd.Copy(alias, must(nd.ViewOf([]byte{1, 2, 3, 4, 5, 6}, 6))), nil)
	// The overlap shows only in the addresses.
	wantError(t, errors.Join(nd.Copy(must(owned.Slice(nd.Select(nd.Span(0, 6)))), alias), wrapped.Close()), nil)
	if got := packed(owned); !bytes.Equal(got, []byte{1, 2, 3, 4, 5, 6, 5, 6}) {
		t.Errorf("the owner sees %v", got)
	}
	pinned := must(must(gpu.AllocPinned(8)).Buffer().Bytes())
	wantError(t, second(gpu.Wrap(reflect.ValueOf(pinned).Pointer(), 8)), fs.ErrInvalid)
	wantError(t, second(gpu.Wrap(0, 8)), fs.ErrInvalid)
	wantError(t, second(gpu.Wrap(pointer(owned), math.MaxInt)), fs.ErrInvalid)
	wantError(t, second(cudatest.Open(t, 1).Wrap(pointer(owned), 8)), fs.ErrInvalid)
}

func TestDescribe(t *testing.T) {
	gpu := cudatest.Open(t, 0)
	v := cudatest.New(t, gpu, nd.Float32, 2, 3)
	const format = `{"shape":%s,"typestr":"<f4","strides":%s,"version":3,"data":[%d,%v]}`
	for want, view := range map[string]nd.View{
		fmt.Sprintf(format, "[2,3]", "null", pointer(v), false):      v,
		fmt.Sprintf(format, "[2,3]", "[12,-4]", pointer(v)+8, false): must(v.Slice(nd.Select(nd.All(), nd.All().Step(-1)))),
		fmt.Sprintf(format, "[]", "null", pointer(v)+4, true):        must(must(v.Buffer().Slice(4, 8)).ReadOnly().View(nd.Float32)),
		fmt.Sprintf(format, "[0,3]", "null", 0, false):               must(v.Slice(nd.Select(nd.Span(1, 1)))),
	} {
		if got := strings.ReplaceAll(string(must(json.Marshal(must(cuda.Describe(view))))), `\u003c`, "<"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	wantError(t, second(cuda.Describe(must(v.Clone()))), fs.ErrInvalid)
	wantError(t, second(cuda.Describe(must(v.Buffer().View(must(nd.ParseDType("bfloat16")))))), nd.ErrType)
}

type record struct {
	Small int16
	Large [2]float64
	Last  uint8
}

func TestNumPyReadsTheDescription(t *testing.T) {
	host := must(nd.ViewOf([]record{{1, [2]float64{2, 3}, 0}, {}, {4, [2]float64{5, 6}, 0}}, 3))
	v := cudatest.New(t, cudatest.Open(t, 0), host.DType(), 3)
	wantError(t, nd.Copy(v, host), nil)
	description := must(json.Marshal(must(cuda.Describe(must(v.Slice(nd.Select(nd.All().Step(-2)))).ReadOnly()))))
	raw := packed(must(v.Buffer().View(nd.Uint8, v.Buffer().Len())))
	got := testenv.RunPython(t, "zarr", "testdata/interface.py", string(description), fmt.Sprint(pointer(v)), hex.EncodeToString(raw))
	if string(got) != "[4, 1] [[5.0, 6.0], [2.0, 3.0]] False\n" {
		t.Errorf("NumPy reads %s as %s", description, got)
	}
}

// Goroutines change threads between calls, and two devices take turns on each thread.
func TestGoroutines(t *testing.T) {
	gpus := []*cuda.Device{cudatest.Open(t, 0)}
	gpus = append(gpus, cudatest.Open(t, must(cuda.Count())-1))
	var group sync.WaitGroup
	for id := range 8 {
		group.Go(func() {
			for round := range 50 {
				memory := must(gpus[id%2].Alloc(6))
				runtime.Gosched()
				v, want := must(must(memory.Buffer().View(nd.Uint8, 3, 2)).Transpose()), []byte{byte(id), byte(round), 2, 3, 4, 5}
				if err := nd.Copy(v, must(nd.ViewOf(want, 2, 3))); err != nil || !bytes.Equal(packed(v), want) {
					t.Errorf("got %v (error %v), want %v", packed(v), err, want)
				}
				wantError(t, memory.Close(), nil)
			}
		})
	}
	group.Wait()
}

func TestCloseDuringCopies(t *testing.T) {
	gpu := cudatest.Open(t, 0)
	var group, begun sync.WaitGroup
	for range 4 {
		v, host := cudatest.New(t, gpu, nd.Int32, 50, 50), must(must(nd.New(nd.Int32, 50, 50)).Transpose())
		begun.Add(1)
		group.Go(func() {
			err := nd.Copy(v, host)
			for begun.Done(); err == nil; {
				err = nd.Copy(host, v)
			}
			wantError(t, err, nd.ErrReleased)
		})
	}
	begun.Wait()
	wantError(t, gpu.Close(), nil)
	group.Wait()
}
