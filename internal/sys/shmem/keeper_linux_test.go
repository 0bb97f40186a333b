package shmem

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gozarr/zarr/internal/testing/must"
)

// mapped counts this process's mappings of f.
func mapped(f *os.File) int {
	inode := must.Get(f.Stat()).Sys().(*syscall.Stat_t).Ino
	count := 0
	for line := range strings.Lines(string(must.Get(os.ReadFile("/proc/self/maps")))) {
		if strings.Fields(line)[4] == fmt.Sprint(inode) && strings.Contains(line, "memfd:") {
			count++
		}
	}
	return count
}

func faults(touch func()) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { faulted = recover() != nil }()
	touch()
	return false
}

func TestKeeper(t *testing.T) {
	const size = 3*leastKept + 5
	var k Keeper
	var files []*os.File
	open := func(f *os.File, writable bool) *Mapping {
		return must.Get(k.NewMapping(os.NewFile(uintptr(must.Get(unix.Dup(int(f.Fd())))), "duplicate"), writable))
	}
	for i := range keptCount + 1 {
		f := must.Get(Anonymous(size))
		defer f.Close()
		files = append(files, f)
		if err := open(f, true).Close(); err != nil || mapped(f) != 0 {
			t.Errorf("file %d was kept after one use (error %v)", i, err)
		}
		for round := range 3 {
			must.Get(f.WriteAt([]byte{byte(10*i + round)}, size-1))
			writable := round < 2
			m := open(f, writable)
			b := must.Get(m.Bytes())
			if b[size-1] != byte(10*i+round) || faults(func() { b[0]++ }) == writable {
				t.Errorf("file %d has the wrong contents or protection in round %d", i, round)
			}
			if round == 1 && mapped(f) != 1 {
				t.Errorf("file %d was mapped anew", i)
			}
			if err := m.Close(); err != nil || !faults(func() { b[0]++ }) {
				t.Errorf("a stale slice does not fault (error %v)", err)
			}
		}
	}
	if n := mapped(files[0]); n != 0 {
		t.Errorf("the oldest file still has %d mappings", n)
	}
	must.Get(0, open(files[0], true).Close())
	late := open(files[0], true)
	k.Close()
	must.Get(0, late.Close())
	for i, f := range files {
		if n := mapped(f); n != 0 {
			t.Errorf("file %d has %d mappings after Close", i, n)
		}
	}
}

func TestAKeptMappingGivesNoMoreThanANewOne(t *testing.T) {
	var k Keeper
	defer k.Close()
	reopen := func(f *os.File, mode int) (*Mapping, error) {
		return k.NewMapping(must.Get(os.OpenFile(fmt.Sprintf("/proc/self/fd/%d", f.Fd()), mode, 0)), true)
	}
	use := func(f *os.File) {
		for range 2 {
			must.Get(0, must.Get(reopen(f, os.O_RDWR)).Close())
		}
	}

	f := must.Get(Anonymous(leastKept))
	defer f.Close()
	use(f)
	if _, err := reopen(f, os.O_RDONLY); err == nil {
		t.Error("a read-only descriptor gave a writable mapping")
	}

	// Another program's memory may grow, and be sealed later.
	foreign := os.NewFile(uintptr(must.Get(unix.MemfdCreate("foreign", unix.MFD_ALLOW_SEALING))), "foreign")
	defer foreign.Close()
	must.Get(unix.FcntlInt(foreign.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK))
	for _, size := range []int{leastKept, 2 * leastKept} {
		must.Get(0, foreign.Truncate(int64(size)))
		m := must.Get(reopen(foreign, os.O_RDWR))
		if m.Len() != size {
			t.Errorf("%d bytes were mapped as %d", size, m.Len())
		}
		must.Get(0, m.Close())
		use(foreign)
	}
	if _, err := unix.FcntlInt(foreign.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE); err != nil {
		t.Errorf("memory whose mappings are closed cannot be sealed: %v", err)
	}
}
