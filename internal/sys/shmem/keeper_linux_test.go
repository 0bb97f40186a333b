package shmem

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// mapped counts this process's mappings of f.
func mapped(f *os.File) int {
	inode := must(f.Stat()).Sys().(*syscall.Stat_t).Ino
	count := 0
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/maps")))) {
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
		return must(k.NewMapping(os.NewFile(uintptr(must(unix.Dup(int(f.Fd())))), "duplicate"), writable))
	}
	for i := range keptCount + 1 {
		f := must(Anonymous(size))
		defer f.Close()
		files = append(files, f)
		for round := range 3 {
			must(f.WriteAt([]byte{byte(10*i + round)}, size-1))
			writable := round < 2
			m := open(f, writable)
			b := must(m.Bytes())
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
	late := open(files[0], true)
	k.Close()
	must(0, late.Close())
	for i, f := range files {
		if n := mapped(f); n != 0 {
			t.Errorf("file %d has %d mappings after Close", i, n)
		}
	}
}
