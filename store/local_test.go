package store_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/store"
)

var always = store.Condition{}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keys(t *testing.T, s store.Lister) (keys []string) {
	t.Helper()
	for entry, err := range s.List(t.Context(), "", true) {
		must(t, err)
		keys = append(keys, entry.Key)
	}
	slices.Sort(keys)
	return keys
}

// count adds one to the number under the key "n", so many times.
func count(ctx context.Context, s store.Writer, times int) error {
	for times > 0 {
		obj, err := s.Open(ctx, "n", store.Range{})
		if err != nil {
			return err
		}
		text := make([]byte, obj.Size())
		err = obj.ReadAt(ctx, text, 0)
		n, parseErr := strconv.Atoi(string(text))
		if err = errors.Join(err, parseErr); err == nil {
			err = s.Put(ctx, "n", []byte(strconv.Itoa(n+1)), store.Condition{IfVersion: obj.Version()})
		}
		switch err = errors.Join(err, obj.Close()); {
		case err == nil:
			times--
		case !errors.Is(err, store.ErrConflict):
			return err
		}
	}
	return nil
}

const (
	counterVariable = "GOZARR_TEST_COUNT_IN"
	counts          = 100
)

// TestMain makes the test binary a counting process when asked.
func TestMain(m *testing.M) {
	dir := os.Getenv(counterVariable)
	if dir == "" {
		m.Run()
		return
	}
	fmt.Println("ready")
	if err := count(context.Background(), store.Local(dir, store.NoSync()), counts); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// countBeside counts while the commands do, and checks that no step is lost.
func countBeside(t *testing.T, dir string, others ...*exec.Cmd) {
	s := store.Local(dir, store.NoSync())
	must(t, s.Put(t.Context(), "n", []byte("0"), always))
	gate, err := s.StageExclusive(t.Context(), "n") // holds them all back until all are ready
	must(t, err)
	for _, cmd := range others {
		cmd.Stderr = os.Stderr
		out, err := cmd.StdoutPipe()
		must(t, errors.Join(err, cmd.Start()))
		_, err = bufio.NewReader(out).ReadString('\n')
		must(t, err)
	}
	time.Sleep(100 * time.Millisecond)
	if got, _ := os.ReadFile(filepath.Join(dir, "n")); string(got) != "0" {
		t.Errorf("the count reached %s while the key was locked", got)
	}
	must(t, errors.Join(gate.Close(), count(t.Context(), s, counts)))
	for _, cmd := range others {
		must(t, cmd.Wait())
	}
	if got, _ := os.ReadFile(filepath.Join(dir, "n")); string(got) != strconv.Itoa(counts*(len(others)+1)) {
		t.Errorf("%d writers counted %d each, to %s", len(others)+1, counts, got)
	}
}

func TestProcessesLoseNothing(t *testing.T) {
	dir := t.TempDir()
	self, err := os.Executable()
	must(t, err)
	others := make([]*exec.Cmd, 3)
	for i := range others {
		others[i] = exec.CommandContext(t.Context(), self)
		others[i].Env = append(os.Environ(), counterVariable+"="+dir)
	}
	countBeside(t, dir, others...)
}

func TestBesideTensorStore(t *testing.T) {
	dir, script := t.TempDir(), filepath.Join("testdata", "count.py")
	countBeside(t, dir, exec.CommandContext(t.Context(), testenv.Python(t, "tensorstore"), "-B", script, dir, strconv.Itoa(counts)))
}

func TestWaitingForALockHonoursContext(t *testing.T) {
	s := store.Local(t.TempDir())
	staged, err := s.StageExclusive(t.Context(), "k")
	must(t, err)
	defer staged.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := s.Put(ctx, "k", nil, always); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got error %v", err)
	}
	if got := keys(t, s); got != nil {
		t.Errorf("the listing shows %q", got)
	}
	for _, key := range []string{"k.__lock", "k.__lock/a"} {
		if _, err := s.Open(t.Context(), key, store.Range{}); !errors.Is(err, store.ErrInvalidKey) {
			t.Errorf("%s: %v", key, err)
		}
	}
}

func TestFoldersAndFilesInTheWay(t *testing.T) {
	dir := t.TempDir()
	s := store.Local(dir)
	must(t, s.Put(t.Context(), "full/k", nil, always))
	must(t, os.MkdirAll(filepath.Join(dir, "empty", "a", "b"), 0o777))
	if _, err := s.Open(t.Context(), "full", store.Range{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("opening a folder: %v", err)
	}
	must(t, s.Delete(t.Context(), "full", always))
	must(t, s.Put(t.Context(), "empty", nil, store.Condition{IfAbsent: true}))
	for _, key := range []string{"full", "full/k/below"} {
		if err := s.Put(t.Context(), key, nil, always); err == nil {
			t.Errorf("%s was written", key)
		}
	}
	if got := keys(t, s); !slices.Equal(got, []string{"empty", "full/k"}) {
		t.Errorf("the store holds %q", got)
	}
}

func TestTidyingDoesNotHinderWriters(t *testing.T) {
	dir := t.TempDir()
	s := store.Local(dir, store.NoSync())
	var writers sync.WaitGroup
	for i := range 4 {
		writers.Go(func() {
			for key, n := fmt.Sprint("a/b/c/", i), 0; n < 200; n++ {
				if err := errors.Join(s.Put(t.Context(), key, nil, always), s.Delete(t.Context(), key, always)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("%v is left (error %v)", left, err)
	}
}

func TestLinks(t *testing.T) {
	dir := t.TempDir()
	s := store.Local(dir)
	must(t, s.Put(t.Context(), "a/k", []byte("value"), always))
	for name, target := range map[string]string{"file": "a/k", "folder": "a", "a/up": ".."} {
		if err := os.Symlink(filepath.FromSlash(target), filepath.Join(dir, name)); err != nil {
			t.Skip(err)
		}
	}
	if got := keys(t, s); !slices.Equal(got, []string{"a/k", "file", "folder/k"}) {
		t.Errorf("the store holds %q", got)
	}
	obj, err := s.Open(t.Context(), "file", store.Range{})
	must(t, err)
	must(t, errors.Join(s.Put(t.Context(), "file", nil, store.Condition{IfVersion: obj.Version()}), obj.Close()))
	if got, _ := os.ReadFile(filepath.Join(dir, "a", "k")); string(got) != "value" {
		t.Errorf("writing to a link changed its target to %q", got)
	}
}

func TestFilesAreOrdinary(t *testing.T) {
	dir, key := t.TempDir(), strings.Repeat("température/", 30)+"a+b"
	must(t, store.Local(dir).Put(t.Context(), key, nil, always))
	must(t, os.WriteFile(filepath.Join(dir, "plain"), nil, 0o666))
	ours, err := os.Stat(filepath.Join(dir, key))
	must(t, err)
	plain, err := os.Stat(filepath.Join(dir, "plain"))
	must(t, err)
	if ours.Mode() != plain.Mode() {
		t.Errorf("the mode is %v, want %v", ours.Mode(), plain.Mode())
	}
}

func readFile(ctx context.Context, s store.Store, key string, p []byte) error {
	obj, err := s.Open(ctx, key, store.Range{})
	if err != nil {
		return err
	}
	return errors.Join(obj.ReadAt(ctx, p, 0), obj.Close())
}

func TestAllocations(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only the Linux build is tuned")
	}
	s, value := store.Local(t.TempDir(), store.NoSync()), make([]byte, 4096)
	puts := testing.AllocsPerRun(20, func() { must(t, s.Put(t.Context(), "c/0", value, always)) })
	reads := testing.AllocsPerRun(20, func() { must(t, readFile(t.Context(), s, "c/0", value)) })
	if puts > 0 || reads > 1 {
		t.Errorf("%v allocations to put and %v to read, want 0 and 1", puts, reads)
	}
}

func BenchmarkLocalRead(b *testing.B) {
	s, value := store.Local(b.TempDir(), store.NoSync()), make([]byte, 4096)
	must(b, s.Put(b.Context(), "c/0/0", value, always))
	b.ReportAllocs()
	for b.Loop() {
		if err := readFile(b.Context(), s, "c/0/0", value); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkLocalPut(b *testing.B) {
	for _, size := range []int{4 << 10, 128 << 10, 1 << 20, 16 << 20} {
		for _, kind := range []string{"new", "replace"} {
			b.Run(fmt.Sprintf("%s/%dKiB", kind, size>>10), func(b *testing.B) {
				s, value := store.Local(b.TempDir(), store.NoSync()), slices.Repeat([]byte{1}, size)
				b.SetBytes(int64(size))
				for i := 0; b.Loop(); i++ {
					if kind == "replace" {
						i %= 4
					}
					must(b, s.Put(b.Context(), fmt.Sprintf("c/%d/%d", i/64, i%64), value, always))
				}
			})
		}
	}
}

func TestAURLIsNoLocalFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	err := store.Local("s3://user:secret@bucket/x.zarr").Put(t.Context(), "k", nil, always)
	if !errors.Is(err, fs.ErrInvalid) || strings.Contains(err.Error(), "secret") {
		t.Errorf("writing gave %v", err)
	}
	if made, err := os.ReadDir("."); err != nil || len(made) > 0 {
		t.Errorf("the working folder holds %v, %v", made, err)
	}
	if runtime.GOOS != "windows" {
		must(t, store.Local("./s3://bucket").Put(t.Context(), "k", nil, always))
	}
}
