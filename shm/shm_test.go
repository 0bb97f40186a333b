package shm_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/shm"
)

func TestMain(m *testing.M) {
	testproc.Main(m, map[string]func([]string) error{"answer": answer})
}

// answer writes to a segment, and checks what was written there afterwards.
func answer(args []string) error {
	seg, err := shm.Attach(args[0])
	if err != nil {
		return err
	}
	b, err := seg.Buffer().Bytes()
	if err != nil {
		return err
	}
	fmt.Println(string(b))
	copy(b, "pong")
	fmt.Println("written")
	if _, err := io.ReadAll(os.Stdin); err != nil || string(b) != "last" {
		return errors.Join(err, fmt.Errorf("the segment holds %q", b))
	}
	return seg.Close()
}

func create(t *testing.T, size int) *shm.Segment {
	seg := must.Get(shm.Create(testproc.SharedName(t), size))
	t.Cleanup(func() { must.ErrorIs(t, seg.Close(), nil) })
	return seg
}

func second[T any](_ T, err error) error { return err }

func TestProcessesAlias(t *testing.T) {
	seg := create(t, 4)
	b := must.Get(seg.Buffer().Bytes())
	copy(b, "ping")
	peer := testproc.Start(t, "answer", seg.Name())
	if seen, _ := peer.Line(), peer.Line(); seen != "ping" || string(b) != "pong" {
		t.Errorf("the peer saw %q and left %q", seen, b)
	}
	must.ErrorIs(t, shm.Remove(seg.Name()), nil)
	copy(b, "last")
	peer.Wait()
}

func TestPythonAttaches(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux's names are those of shm_open")
	}
	seg := create(t, 24)
	values := must.Get(nd.Data[float64](must.Get(seg.Buffer().View(nd.Float64, 3))))
	copy(values, []float64{1, 2.5, -4})
	testenv.RunPython(t, "zarr", "testdata/attach.py", seg.Name())
	if !slices.Equal(values, []float64{2, 5, -8}) {
		t.Errorf("got %v", values)
	}
}

func TestNames(t *testing.T) {
	seg := create(t, 10)
	must.Get(seg.Buffer().Bytes())[9] = 7
	must.ErrorIs(t, second(shm.Create(seg.Name(), 20)), fs.ErrExist)
	must.ErrorIs(t, seg.Close(), nil)
	again := must.Get(shm.Attach(seg.Name()))
	defer again.Close()
	if b := must.Get(again.Buffer().Bytes()); len(b) != 10 || b[9] != 7 {
		t.Errorf("after its creator closed, the segment holds %v", b)
	}
	must.ErrorIs(t, shm.Remove(seg.Name()), nil)
	must.ErrorIs(t, shm.Remove(seg.Name()), fs.ErrNotExist)
	must.ErrorIs(t, second(shm.Attach(seg.Name())), fs.ErrNotExist)
	for _, name := range []string{"", ".", "..", seg.Name() + "/a", seg.Name() + "\x00", strings.Repeat("n", 300)} {
		must.ErrorIs(t, second(shm.Create(name, 1)), fs.ErrInvalid)
		must.ErrorIs(t, second(shm.Attach(name)), fs.ErrInvalid)
		must.ErrorIs(t, shm.Remove(name), fs.ErrInvalid)
	}
}

func TestSizes(t *testing.T) {
	name := testproc.SharedName(t)
	must.ErrorIs(t, second(shm.New(-1)), fs.ErrInvalid)
	must.ErrorIs(t, second(shm.Create(name, -1)), fs.ErrInvalid)
	for _, size := range []int{0, 1, 5<<20 + 1} {
		for _, seg := range []*shm.Segment{create(t, size), must.Get(shm.New(size))} {
			if b := must.Get(seg.Buffer().Bytes()); !slices.Equal(b, make([]byte, size)) || seg.Buffer().Space() != nd.Shared {
				t.Errorf("asked for %d zero bytes and got %d in %v memory", size, len(b), seg.Buffer().Space())
			}
			must.ErrorIs(t, seg.Close(), nil)
		}
	}
	if runtime.GOOS == "linux" {
		if _, err := shm.Create(name, 1<<45); err == nil || !strings.Contains(err.Error(), "no space") {
			t.Errorf("more than the machine has gave %v", err)
		}
		must.ErrorIs(t, second(shm.Attach(name)), fs.ErrNotExist)
	}
}

func TestUseAfterClose(t *testing.T) {
	seg := create(t, 8)
	view, other := must.Get(seg.Buffer().View(nd.Int32, 2)), must.Get(nd.New(nd.Int32, 2))
	stale := must.Get(view.Bytes())
	must.ErrorIs(t, seg.Close(), nil)
	for _, err := range []error{
		second(seg.Buffer().Bytes()), second(nd.Data[int32](view)), second(view.At(0)),
		view.Set(1, 0), nd.Copy(view, other), nd.Copy(other, view),
	} {
		must.ErrorIs(t, err, nd.ErrReleased)
	}
	create(t, 8) // would be mapped where the first was
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() == nil {
			t.Error("a stale slice reached other memory")
		}
		runtime.KeepAlive(view)
	}()
	stale[0] = 1
}

func TestHugePagesKeepTheContents(t *testing.T) {
	const size = 5<<20 + 3
	segment, err := shm.New(size)
	if err != nil {
		t.Skip(err)
	}
	b, _ := segment.Buffer().Bytes()
	b[7], b[size-1] = 1, 2
	hugeErr := segment.UseHugePages()
	if b[7] != 1 || b[3<<20] != 0 || b[size-1] != 2 {
		t.Error("the contents changed")
	}
	if hugeErr == nil {
		if usage, _ := os.ReadFile("/proc/self/smaps"); !regexp.MustCompile(`ShmemPmdMapped: +4096 kB`).Match(usage) {
			t.Error("no mapping has two huge pages")
		}
	} else {
		t.Log(hugeErr)
	}
	if err := errors.Join(segment.Close(), segment.UseHugePages()); !errors.Is(err, nd.ErrReleased) {
		t.Errorf("after Close, got error %v", err)
	}
}
