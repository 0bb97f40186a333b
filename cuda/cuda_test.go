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
	"github.com/gozarr/zarr/internal/testing/must"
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

func second[T any](_ T, err error) error { return err }

func packed(v nd.View) []byte { return must.Get(must.Get(v.Clone()).Bytes()) }

func pointer(v nd.View) uintptr { return must.Get(cuda.Describe(v)).Pointer }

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
		onDevice, pinned := must.Get(gpu.Alloc(size)), must.Get(gpu.AllocPinned(size))
		d, p := must.Get(onDevice.Buffer().View(nd.Uint8, size)), must.Get(pinned.Buffer().View(nd.Uint8, size))
		if zeros := make([]byte, size); !bytes.Equal(packed(d), zeros) || !bytes.Equal(must.Get(p.Bytes()), zeros) {
			t.Errorf("%v or %v is not zero", d, p)
		}
		must.ErrorIs(t, second(d.Bytes()), nd.ErrDeviceMemory)
		must.ErrorIs(t, second(d.Buffer().Bytes()), nd.ErrDeviceMemory)
		must.ErrorIs(t, errors.Join(onDevice.Close(), onDevice.Close(), pinned.Close()), nil)
	}
	must.ErrorIs(t, second(gpu.Alloc(-1)), fs.ErrInvalid)
	must.ErrorIs(t, second(cuda.Open(must.Get(cuda.Count()))), fs.ErrInvalid)
	err, _ := errors.AsType[*cuda.Error](second(gpu.Alloc(math.MaxInt >> 18)))
	if err == nil || *err != (cuda.Error{Call: "cuMemAlloc", Code: 2, Name: "CUDA_ERROR_OUT_OF_MEMORY"}) {
		t.Errorf("too much memory gave %v", err)
	}
}

func TestUseAfterClose(t *testing.T) {
	gpu := cudatest.Open(t, 0)
	closed, host := must.Get(gpu.Alloc(16)), must.Get(nd.ViewOf([]int32{1, 2, 3, 4}, 2, 2))
	live, pinned := cudatest.New(t, gpu, nd.Int32, 2, 2), must.Get(must.Get(gpu.AllocPinned(16)).Buffer().View(nd.Int32, 2, 2))
	check := func(v nd.View) {
		for _, err := range []error{
			nd.Copy(v, host), nd.Copy(host, v), nd.Copy(must.Get(host.Transpose()), v), nd.Copy(live, v), v.Fill(nd.Fill{}), second(cuda.Describe(v)),
		} {
			must.ErrorIs(t, err, nd.ErrReleased)
		}
	}
	must.ErrorIs(t, closed.Close(), nil)
	check(must.Get(closed.Buffer().View(nd.Int32, 2, 2)))
	must.ErrorIs(t, gpu.Close(), nil)
	check(live)
	must.ErrorIs(t, second(pinned.Bytes()), nd.ErrReleased)
	must.ErrorIs(t, second(gpu.Alloc(1)), nd.ErrReleased)
}

func TestWrap(t *testing.T) {
	gpu := cudatest.Open(t, 0)
	owned := cudatest.New(t, gpu, nd.Uint8, 8)
	wrapped := must.Get(gpu.Wrap(pointer(owned)+2, 6))
	alias := must.Get(wrapped.Buffer().View(nd.Uint8, 6))
	must.ErrorIs(t, nd.Copy(alias, must.Get(nd.ViewOf([]byte{1, 2, 3, 4, 5, 6}, 6))), nil)
	// The overlap shows only in the addresses.
	must.ErrorIs(t, errors.Join(nd.Copy(must.Get(owned.Slice(nd.Select(nd.Span(0, 6)))), alias), wrapped.Close()), nil)
	if got := packed(owned); !bytes.Equal(got, []byte{1, 2, 3, 4, 5, 6, 5, 6}) {
		t.Errorf("the owner sees %v", got)
	}
	pinned := must.Get(must.Get(gpu.AllocPinned(8)).Buffer().Bytes())
	must.ErrorIs(t, second(gpu.Wrap(reflect.ValueOf(pinned).Pointer(), 8)), fs.ErrInvalid)
	must.ErrorIs(t, second(gpu.Wrap(0, 8)), fs.ErrInvalid)
	must.ErrorIs(t, second(gpu.Wrap(pointer(owned), math.MaxInt)), fs.ErrInvalid)
	must.ErrorIs(t, second(cudatest.Open(t, 1).Wrap(pointer(owned), 8)), fs.ErrInvalid)
}

func TestDescribe(t *testing.T) {
	gpu := cudatest.Open(t, 0)
	v := cudatest.New(t, gpu, nd.Float32, 2, 3)
	const format = `{"shape":%s,"typestr":"<f4","strides":%s,"version":3,"data":[%d,%v]}`
	for want, view := range map[string]nd.View{
		fmt.Sprintf(format, "[2,3]", "null", pointer(v), false):      v,
		fmt.Sprintf(format, "[2,3]", "[12,-4]", pointer(v)+8, false): must.Get(v.Slice(nd.Select(nd.All(), nd.All().Step(-1)))),
		fmt.Sprintf(format, "[]", "null", pointer(v)+4, true):        must.Get(must.Get(v.Buffer().Slice(4, 8)).ReadOnly().View(nd.Float32)),
		fmt.Sprintf(format, "[0,3]", "null", 0, false):               must.Get(v.Slice(nd.Select(nd.Span(1, 1)))),
	} {
		if got := strings.ReplaceAll(string(must.Get(json.Marshal(must.Get(cuda.Describe(view))))), `\u003c`, "<"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	must.ErrorIs(t, second(cuda.Describe(must.Get(v.Clone()))), fs.ErrInvalid)
	must.ErrorIs(t, second(cuda.Describe(must.Get(v.Buffer().View(must.Get(nd.ParseDType("bfloat16")))))), nd.ErrType)
}

type record struct {
	Small int16
	Large [2]float64
	Last  uint8
}

func TestNumPyReadsTheDescription(t *testing.T) {
	host := must.Get(nd.ViewOf([]record{{1, [2]float64{2, 3}, 0}, {}, {4, [2]float64{5, 6}, 0}}, 3))
	v := cudatest.New(t, cudatest.Open(t, 0), host.DType(), 3)
	must.ErrorIs(t, nd.Copy(v, host), nil)
	description := must.Get(json.Marshal(must.Get(cuda.Describe(must.Get(v.Slice(nd.Select(nd.All().Step(-2)))).ReadOnly()))))
	raw := packed(must.Get(v.Buffer().View(nd.Uint8, v.Buffer().Len())))
	got := testenv.RunPython(t, "zarr", "testdata/interface.py", string(description), fmt.Sprint(pointer(v)), hex.EncodeToString(raw))
	if string(got) != "[4, 1] [[5.0, 6.0], [2.0, 3.0]] False\n" {
		t.Errorf("NumPy reads %s as %s", description, got)
	}
}

// Goroutines change threads between calls, and two devices take turns on each thread.
func TestGoroutines(t *testing.T) {
	gpus := []*cuda.Device{cudatest.Open(t, 0)}
	gpus = append(gpus, cudatest.Open(t, must.Get(cuda.Count())-1))
	var group sync.WaitGroup
	for id := range 8 {
		group.Go(func() {
			for round := range 50 {
				memory := must.Get(gpus[id%2].Alloc(6))
				runtime.Gosched()
				v, want := must.Get(must.Get(memory.Buffer().View(nd.Uint8, 3, 2)).Transpose()), []byte{byte(id), byte(round), 2, 3, 4, 5}
				if err := nd.Copy(v, must.Get(nd.ViewOf(want, 2, 3))); err != nil || !bytes.Equal(packed(v), want) {
					t.Errorf("got %v (error %v), want %v", packed(v), err, want)
				}
				must.ErrorIs(t, memory.Close(), nil)
			}
		})
	}
	group.Wait()
}

func TestCloseDuringCopies(t *testing.T) {
	gpu := cudatest.Open(t, 0)
	var group, begun sync.WaitGroup
	for range 4 {
		v, host := cudatest.New(t, gpu, nd.Int32, 50, 50), must.Get(must.Get(nd.New(nd.Int32, 50, 50)).Transpose())
		begun.Add(1)
		group.Go(func() {
			err := nd.Copy(v, host)
			for begun.Done(); err == nil; {
				err = nd.Copy(host, v)
			}
			must.ErrorIs(t, err, nd.ErrReleased)
		})
	}
	begun.Wait()
	must.ErrorIs(t, gpu.Close(), nil)
	group.Wait()
}
