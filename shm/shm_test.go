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

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func create(t *testing.T, size int) *shm.Segment {
	seg := must(shm.Create(testproc.SharedName(t), size))
	t.Cleanup(func() { wantError(t, seg.Close(), nil) })
	return seg
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func second[T any](_ T, err error) error { return err }

func TestProcessesAlias(t *testing.T) {
	seg := create(t, 4)
	b := must(seg.Buffer().Bytes())
	copy(b, "ping")
	peer := testproc.Start(t, "answer", seg.Name())
	if seen, _ := peer.Line(), peer.Line(); seen != "ping" || string(b) != "pong" {
		t.Errorf("the peer saw %q and left %q", seen, b)
	}
	wantError(t, shm.Remove(seg.Name()), nil)
	copy(b, "last")
	peer.Wait()
}

func TestPythonAttaches(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux's names are those of shm_open")
	}
	seg := create(t, 24)
	values := must(nd.Data[float64](must(seg.Buffer().View(nd.Float64, 3))))
	copy(values, []float64{1, 2.5, -4})
	testenv.RunPython(t, "zarr", "testdata/attach.py", seg.Name())
	if !slices.Equal(values, []float64{2, 5, -8}) {
		t.Errorf("got %v", values)
	}
}

func TestNames(t *testing.T) {
	seg := create(t, 10)
	must(seg.Buffer().Bytes())[9] = 7
	wantError(t, second(shm.Create(seg.Name(), 20)), fs.ErrExist)
	wantError(t, seg.Close(), nil)
	again := must(shm.Attach(seg.Name()))
	defer again.Close()
	if b := must(again.Buffer().Bytes()); len(b) != 10 || b[9] != 7 {
		t.Errorf("after its creator closed, the segment holds %v", b)
	}
	wantError(t, shm.Remove(seg.Name()), nil)
	wantError(t, shm.Remove(seg.Name()), fs.ErrNotExist)
	wantError(t, second(shm.Attach(seg.Name())), fs.ErrNotExist)
	for _, name := range []string{"", ".", "..", seg.Name() + "/a", seg.Name() + "\x00", strings.Repeat("n", 300)} {
		wantError(t, second(shm.Create(name, 1)), fs.ErrInvalid)
		wantError(t, second(shm.Attach(name)), fs.ErrInvalid)
		wantError(t, shm.Remove(name), fs.ErrInvalid)
	}
}

func TestSizes(t *testing.T) {
	name := testproc.SharedName(t)
	wantError(t, second(shm.New(-1)), fs.ErrInvalid)
	wantError(t, second(shm.Create(name, -1)), fs.ErrInvalid)
	for _, size := range []int{0, 1, 5<<20 + 1} {
		for _, seg := range []*shm.Segment{create(t, size), must(shm.New(size))} {
			if b := must(seg.Buffer().Bytes()); !slices.Equal(b, make([]byte, size)) || seg.Buffer().Space() != nd.Shared {
				t.Errorf("asked for %d zero bytes and got %d in %v memory", size, len(b), seg.Buffer().Space())
			}
			wantError(t, seg.Close(), nil)
		}
	}
	if runtime.GOOS == "linux" {
		if _, err := shm.Create(name, 1<<45); err == nil || !strings.Contains(err.Error(), "no space") {
			t.Errorf("more than the machine has gave %v", err)
		}
		wantError(t, second(shm.Attach(name)), fs.ErrNotExist)
	}
}

func TestUseAfterClose(t *testing.T) {
	seg := create(t, 8)
	view, other := must(seg.Buffer().View(nd.Int32, 2)), must(nd.New(nd.Int32, 2))
	stale := must(view.Bytes())
	wantError(t, seg.Close(), nil)
	for _, err := range []error{
		second(seg.Buffer().Bytes()), second(nd.Data[int32](view)), second(view.At(0)),
		view.Set(1, 0), nd.Copy(view, other), nd.Copy(other, view),
	} {
		wantError(t, err, nd.ErrReleased)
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
