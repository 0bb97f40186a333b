package shmem

import (
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	keptCount = 4
	keptTime  = time.Second
	// leastKept is the size below which a mapping is as quickly made again.
	leastKept = 1 << 20
)

// Keeper makes mappings, and keeps the page tables of the last few that were
// closed for a moment. Memory that is mapped again then takes no page faults,
// which cost more than copying it. It keeps only nameless memory, and only from
// its second mapping on, so that memory which is used once is freed at once.
//
// The zero Keeper is ready. It is safe for concurrent use.
type Keeper struct {
	mu     sync.Mutex
	kept   []*kept       // oldest first
	seen   []fs.FileInfo // the last files that were mapped, oldest first
	closed bool
}

type kept struct {
	file     fs.FileInfo // whose identity cannot be reused while it is mapped
	writable bool
	bytes    []byte
}

// NewMapping is the function of that name, with what has been kept.
func (k *Keeper) NewMapping(f *os.File, writable bool) (*Mapping, error) {
	info, err := f.Stat()
	if err != nil || info.Size() < leastKept || !isNameless(f) || !k.see(info) {
		return NewMapping(f, writable)
	}
	m := &Mapping{File: f}
	m.bytes = k.take(func(old *kept) bool {
		return os.SameFile(old.file, info) && int64(len(old.bytes)) == info.Size() && old.writable == writable
	})
	if m.bytes == nil {
		if m, err = NewMapping(f, writable); err != nil {
			return nil, err
		}
	}
	m.keep = func(b []byte) { k.keep(&kept{file: info, writable: writable}, b) }
	return m, nil
}

// see notes a file, and reports whether it is among the last few.
func (k *Keeper) see(file fs.FileInfo) (again bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	before := len(k.seen)
	k.seen = slices.DeleteFunc(k.seen, func(old fs.FileInfo) bool { return os.SameFile(old, file) })
	again = len(k.seen) < before
	k.seen = append(k.seen[max(0, len(k.seen)+1-keptCount):], file)
	return again
}

func (k *Keeper) take(match func(*kept) bool) []byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	i := slices.IndexFunc(k.kept, match)
	if i < 0 {
		return nil
	}
	b := k.kept[i].bytes
	k.kept = slices.Delete(k.kept, i, i+1)
	return b
}

// keep moves the pages to other addresses, so that stale slices of b still fault.
func (k *Keeper) keep(entry *kept, b []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return
	}
	if entry.bytes = movePages(b); entry.bytes == nil {
		return
	}
	k.kept = append(k.kept, entry)
	k.trim(keptCount)
	time.AfterFunc(keptTime, func() {
		if b := k.take(func(other *kept) bool { return other == entry }); b != nil {
			_ = Unmap(b) // fails only for memory that is no mapping
		}
	})
}

func (k *Keeper) trim(count int) {
	for len(k.kept) > count {
		_ = Unmap(k.kept[0].bytes) // fails only for memory that is no mapping
		k.kept = k.kept[1:]
	}
}

// Close lets go of what is kept, and keeps no more. Open mappings stay valid.
func (k *Keeper) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closed = true
	k.trim(0)
}
