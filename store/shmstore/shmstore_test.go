package shmstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/shm"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/storetest"
)

var always store.Condition

func second[T any](_ T, err error) error { return err }

func closeLater(t testing.TB, s *Store) *Store {
	t.Cleanup(func() { must.ErrorIs(t, s.Close(), nil) })
	return s
}

func create(t testing.TB) *Store { return closeLater(t, must.Get(Create(testproc.SharedName(t)))) }

func read(s *Store, key string) ([]byte, store.Version, error) {
	obj, err := s.Open(context.Background(), key, store.Range{})
	if err != nil {
		return nil, "", err
	}
	value := make([]byte, obj.Size())
	return value, obj.Version(), errors.Join(obj.ReadAt(context.Background(), value, 0), obj.Close())
}

// audit checks the structure of a store that has no live holds, and that it has leaked nothing.
func audit(t *testing.T, s *Store) {
	t.Helper()
	must.ErrorIs(t, s.transact(t.Context(), func() error {
		if err := s.dropDeadHolds(); err != nil || s.ref(atHolds) != 0 {
			return errors.Join(err, errors.New("a hold is left"))
		}
		end := s.ref(atSize) - blockHeader
		wantFree := map[int]bool{s.ref(atTable): false}
		for slot := range s.slots() {
			record := s.ref(slot + slotRecord)
			key := string(s.keyOf(record))
			if found, _ := s.find(key, hashKey(key)); found != slot || s.ref(record+recordRefs) != 1 {
				return fmt.Errorf("%q is misplaced or miscounted", key)
			}
			wantFree[record] = false
		}
		if len(wantFree)-1 != s.ref(atKeys) {
			return errors.New("the count of keys is wrong")
		}
		for class := range classes {
			for at := atClasses + 8*class; s.ref(at) != 0; at = s.ref(at) + blockNext {
				if block := s.ref(at); s.ref(block+blockPrev) != at || classOf(s.sizeOf(block)) != class {
					return fmt.Errorf("free block %d is on the wrong list", block)
				}
				wantFree[s.ref(at)] = true
			}
		}
		for block := heapStart; block != end; block += s.sizeOf(block) {
			after := block + s.sizeOf(block)
			free, known := wantFree[block]
			if !known || free != s.isFree(block) || free && s.isFree(after) || s.ref(after+blockBefore) != s.sizeOf(block) {
				return fmt.Errorf("block %d is leaked, unmerged or mislabelled", block)
			}
			delete(wantFree, block)
		}
		if len(wantFree) != 0 {
			return fmt.Errorf("blocks outside the heap: %v", wantFree)
		}
		return nil
	}), nil)
}

func TestSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Writer { return create(t) })
}

func TestAgainstAMap(t *testing.T) {
	first := create(t)
	stores := []*Store{first, closeLater(t, must.Get(Attach(first.Name())))}
	random, model := rand.New(rand.NewPCG(1, 2)), map[string][]byte{}
	for step := range 30_000 {
		s, key := stores[random.IntN(2)], strconv.Itoa(random.IntN(2000))
		got, _, err := read(s, key)
		if want, ok := model[key]; ok != (err == nil) || !bytes.Equal(got, want) {
			t.Fatalf("step %d: %s has %d bytes (error %v), want %d", step, key, len(got), err, len(want))
		}
		if random.IntN(3) == 0 {
			delete(model, key)
			must.ErrorIs(t, s.Delete(t.Context(), key, always), nil)
		} else {
			model[key] = bytes.Repeat([]byte{byte(step)}, random.IntN(1<<random.IntN(16)))
			must.ErrorIs(t, s.Put(t.Context(), key, model[key], always), nil)
		}
	}
	audit(t, first)
}

func TestSpaceIsReused(t *testing.T) {
	s, value := create(t), make([]byte, 1<<20)
	for _, size := range []int{100, 5000, 1 << 20, 300, 70_000, 1 << 19} {
		for round := range 3 {
			key := func(i int) string { return fmt.Sprint(size, round, i) }
			for i := range len(value) / size {
				must.ErrorIs(t, s.Put(t.Context(), key(i), value[:size], always), nil)
				must.ErrorIs(t, s.Put(t.Context(), key(i), value[:size], store.Condition{IfAbsent: true}), store.ErrConflict)
			}
			for i := range len(value) / size {
				must.ErrorIs(t, s.Delete(t.Context(), key(i), always), nil)
			}
		}
	}
	if size := s.ref(atSize); size > 6<<20 {
		t.Errorf("never more than 1 MiB of values took %d bytes", size)
	}
	audit(t, s)
}

func TestObjectsOutliveWritesAndGrowth(t *testing.T) {
	s, old := create(t), bytes.Repeat([]byte("old"), smallValue)
	other := closeLater(t, must.Get(Attach(s.Name())))
	must.ErrorIs(t, s.Put(t.Context(), "k", old, always), nil)
	obj := must.Get(s.Open(t.Context(), "k", store.Range{}))
	must.ErrorIs(t, other.Delete(t.Context(), "k", always), nil)
	must.ErrorIs(t, other.Put(t.Context(), "k", make([]byte, len(old)), always), nil)
	must.ErrorIs(t, other.Put(t.Context(), "big", append(make([]byte, minWindow), 7), always), nil)
	big, got := must.Get(s.Open(t.Context(), "big", store.Range{})), make([]byte, len(old))
	if err := big.ReadAt(t.Context(), got[:1], minWindow); err != nil || got[0] != 7 || len(s.windows) != 2 {
		t.Errorf("the end of a large value is %d (error %v), through %d windows", got[0], err, len(s.windows))
	}
	if err := obj.ReadAt(t.Context(), got, 0); err != nil || !bytes.Equal(got, old) {
		t.Errorf("an open object changed (error %v)", err)
	}
	must.ErrorIs(t, errors.Join(obj.Close(), obj.Close()), nil)
	must.ErrorIs(t, obj.ReadAt(t.Context(), got, 0), fs.ErrClosed)

	must.ErrorIs(t, s.Close(), nil)
	must.ErrorIs(t, big.ReadAt(t.Context(), got, 0), fs.ErrClosed)
	must.ErrorIs(t, big.Close(), nil)
	must.ErrorIs(t, s.Put(t.Context(), "k", nil, always), fs.ErrClosed)
	must.ErrorIs(t, second(s.Open(t.Context(), "k", store.Range{})), fs.ErrClosed)
}

func TestNames(t *testing.T) {
	s := create(t)
	must.ErrorIs(t, second(Create(s.Name())), fs.ErrExist)
	must.ErrorIs(t, Remove(s.Name()), nil)
	must.ErrorIs(t, second(Attach(s.Name())), fs.ErrNotExist)
	must.ErrorIs(t, s.Put(t.Context(), "k", nil, always), nil)
	for _, size := range []int{0, 100, firstSize} {
		seg := must.Get(shm.Create(testproc.SharedName(t), size))
		must.ErrorIs(t, second(Attach(seg.Name())), errs.ErrDamaged)
		must.ErrorIs(t, seg.Close(), nil)
	}
}

func TestWaitingHonoursTheContext(t *testing.T) {
	s := create(t)
	other := closeLater(t, must.Get(Attach(s.Name())))
	must.ErrorIs(t, s.transact(t.Context(), func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		return other.Put(ctx, "k", nil, always)
	}), context.DeadlineExceeded)
}

func TestDamageIsAnError(t *testing.T) {
	random, damaged := rand.New(rand.NewPCG(3, 4)), 0
	for range 300 {
		s := create(t)
		for i := range 20 {
			must.ErrorIs(t, s.Put(t.Context(), strconv.Itoa(i), make([]byte, i), always), nil)
		}
		for range 30 {
			if at := atVersion + 8*random.IntN(1300); at < atEntries || at >= heapStart {
				s.write(at, random.Int64N(1<<random.IntN(40))-5)
			}
		}
		for i := range 20 {
			_, _, err := read(s, strconv.Itoa(i))
			if errors.Is(errors.Join(err, s.Put(t.Context(), strconv.Itoa(i), make([]byte, 500*i), always)), errs.ErrDamaged) {
				damaged++
			}
		}
		must.ErrorIs(t, s.Close(), nil)
	}
	if damaged == 0 {
		t.Error("no damage was noticed")
	}
}

// BenchmarkCell is a sweep's cell: a look for a key that is absent, and two small writes.
func BenchmarkCell(b *testing.B) {
	s, ctx, value := create(b), b.Context(), make([]byte, 20)
	for i := 0; b.Loop(); i++ {
		cell := strconv.Itoa(i)
		must.ErrorIs(b, second(s.Open(ctx, "mask/c/"+cell, store.Range{})), fs.ErrNotExist)
		must.ErrorIs(b, s.Put(ctx, "array/c/"+cell, value, always), nil)
		must.ErrorIs(b, s.Put(ctx, "mask/c/"+cell, value[:1], always), nil)
	}
}
