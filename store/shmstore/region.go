package shmstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/sys/shmem"
)

// The shared file is a header and then a heap. It holds 64-bit words in the
// machine's order, and refers to its parts by their byte offsets.
//
// A process may be killed between any two instructions. The store survives thus:
//
//  1. Each attachment has a token, which the system revokes when its process dies.
//  2. Whoever reads or changes the structure first swaps its token into the lock word.
//  3. Before it changes a word, it appends the word's old value to the journal.
//     Emptying the journal, which is one store, commits the changes.
//  4. A waiter that finds the holder's token revoked takes the lock over, and
//     undoes the journal from its end. Undoing can itself be cut short and repeated.
//
// Keys, values and new tables are not journalled. They are written only to a
// block that no committed word outside its writer's own hold refers to.
const (
	magic = 0x01_6d_68_73_72_72_61_7a // "zarrshm" and the version of this layout

	atMagic    = 0
	atSerial   = 8 // attachments so far
	atLock     = 64
	atJournal  = 72 // entries in the journal
	atSize     = 80 // of the header and heap
	atVersion  = 88 // writes so far
	atTable    = 96
	atSlots    = 104 // in the table, a power of two
	atUsed     = 112 // slots that are not empty
	atKeys     = 120
	atHolds    = 128 // the first hold
	atClasses  = 136 // the first free block of each size class
	atEntries  = 2048
	maxEntries = 128 // the longest transaction makes under half as many
	heapStart  = atEntries + 16*maxEntries
)

// errDamaged reports shared memory that is not a store, or that something else has written to.
var errDamaged = fmt.Errorf("the shared memory is %w, or is not a store", errs.ErrDamaged)

// region is one attachment to the shared file.
type region struct {
	file  *os.File
	token uint64
	lock  *atomic.Uint64

	// mu is held with the shared lock, and guards the fields below.
	mu sync.Mutex
	// bytes is the part of the last window that the file is known to cover.
	bytes []byte
	// Outgrown windows stay mapped, since values are copied without the lock.
	windows [][]byte
}

const minWindow = 16 << 20

// cover makes the first size bytes of the file addressable.
func (r *region) cover(size int) error {
	switch actual, err := shmem.Size(r.file); {
	case err != nil:
		return err
	case size < heapStart || size > actual:
		return fmt.Errorf("%w: it has %d bytes and needs %d", errDamaged, actual, size)
	}
	if len(r.windows) == 0 || len(r.windows[len(r.windows)-1]) < size {
		window, err := shmem.Map(r.file, max(minWindow, 2*size), true)
		if err != nil {
			return err
		}
		r.windows = append(r.windows, window)
	}
	r.bytes = r.windows[len(r.windows)-1][:size:size]
	return nil
}

func (r *region) register() (err error) {
	if r.get(atMagic) != magic {
		return fmt.Errorf("%w: it lacks the mark of this version", errDamaged)
	}
	r.lock = r.word(atLock)
	r.token, err = shmem.Register(r.file, r.word(atSerial).Add(1))
	return err
}

func (r *region) unmap() (err error) {
	for _, window := range r.windows {
		err = errors.Join(err, shmem.Unmap(window))
	}
	r.bytes, r.windows, r.lock = nil, nil, nil
	return err
}

func (r *region) address(at int) unsafe.Pointer {
	// The conversion checks the bounds, and the mask keeps even a damaged offset aligned.
	return unsafe.Pointer((*[8]byte)(r.bytes[at&^7:]))
}

func (r *region) word(at int) *atomic.Uint64 { return (*atomic.Uint64)(r.address(at)) }

func (r *region) get(at int) int64 { return *(*int64)(r.address(at)) }

// ref returns a word that holds an offset or a count.
func (r *region) ref(at int) int { return int(r.get(at)) }

// write changes a word for good.
func (r *region) write(at int, value int64) { *(*int64)(r.address(at)) = value }

// set changes a word until the next rollback.
func (r *region) set(at, value int) { r.set64(at, int64(value)) }

func (r *region) set64(at int, value int64) {
	n := r.ref(atJournal)
	entry := atEntries + 16*n
	_ = r.bytes[entry+15 : heapStart-1] // the journal has room
	r.write(entry, int64(at))
	r.write(entry+8, r.get(at))
	r.word(atJournal).Store(uint64(n + 1)) // atomic, to order it between the stores around it
	r.write(at, value)
}

func (r *region) commit() {
	if r.get(atJournal) != 0 {
		r.word(atJournal).Store(0)
	}
}

func (r *region) rollback() {
	for n := min(r.ref(atJournal), maxEntries) - 1; n >= 0; n-- {
		entry := atEntries + 16*n
		r.write(r.ref(entry), r.get(entry+8))
		r.word(atJournal).Store(uint64(n))
	}
}

// transact runs change under the lock. What change has not committed when it
// fails is undone by the next transaction, just as if it had died.
func (r *region) transact(ctx context.Context, change func() error) (err error) {
	if err := r.acquire(ctx); err != nil {
		return err
	}
	defer func() {
		r.lock.Store(0)
		r.mu.Unlock()
		// Every offset from the file is checked by the bounds of r.bytes.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	if err := r.repair(); err != nil {
		return err
	}
	if err = change(); err == nil {
		r.commit()
	}
	return err
}

// repair catches up with the file's growth and undoes an unfinished transaction.
func (r *region) repair() error {
	if size := r.ref(atSize); size > len(r.bytes) {
		if err := r.cover(size); err != nil {
			return err
		}
	}
	r.rollback()
	return nil
}

const (
	spins    = 2000 // outlasts a usual transaction
	minPause = 20 * time.Microsecond
	maxPause = 2 * time.Millisecond
)

// acquire takes mu and the shared lock.
func (r *region) acquire(ctx context.Context) error {
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.mu.Lock()
		taken, err := r.tryLock()
		if taken {
			return nil
		}
		r.mu.Unlock()
		if err != nil {
			return err
		}
		time.Sleep(pause)
	}
}

func (r *region) tryLock() (bool, error) {
	if r.lock == nil {
		return false, fs.ErrClosed
	}
	var holder uint64
	for range spins {
		holder = r.lock.Load()
		if holder == 0 && r.lock.CompareAndSwap(0, r.token) {
			return true, nil
		}
	}
	if holder == 0 {
		return false, nil
	}
	alive, err := shmem.Alive(r.file, holder)
	return err == nil && !alive && r.lock.CompareAndSwap(holder, r.token), err
}
