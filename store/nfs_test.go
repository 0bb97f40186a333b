//go:build unix

package store

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// putFunc is a way to write.
type putFunc func(l *LocalStore, ctx context.Context, key string, value []byte, cond Condition) error

func putStaged(l *LocalStore, ctx context.Context, key string, value []byte, cond Condition) error { //nolint:revive // as a method expression has it
	staged, err := l.Stage(ctx, key)
	if err != nil {
		return err
	}
	_, err = staged.WriteAt(value, 0)
	return errors.Join(err, staged.Commit(ctx, cond), staged.Close())
}

// putTrustingNames is the control: a protocol that believes what it is told by
// name, and writes the value into the lock file. It is sound on a local disk.
func putTrustingNames(l *LocalStore, _ context.Context, key string, value []byte, cond Condition) error { //nolint:revive // as above
	c := l.files.(*nfsClient)
	lock := filePath{l.root, key, lockSuffix}
	for {
		h, err := c.openLock(lock)
		if isAbsent(err) {
			h, err = c.create(lock, ordinary)
		}
		if err != nil {
			continue
		}
		locked, _ := c.tryLock(h)
		opened, _ := c.stat(h)
		named, _ := c.statPath(lock)
		if !locked || named.id != opened.id {
			_ = c.close(h)
			continue
		}
		if opened.size > 0 {
			c.truncate(h)
		}
		old, _ := c.statPath(l.at(key))
		if err := cond.check(key, old.isObject(), old.version()); err != nil {
			return errors.Join(err, c.remove(lock), c.close(h))
		}
		_, err = c.writeAt(h, value, 0)
		return errors.Join(err, c.sync(h), c.rename(h, lock, l.at(key)), c.close(h))
	}
}

// appendLetter adds a letter to the value of a key, as a partial write does.
func appendLetter(ctx context.Context, l *LocalStore, put putFunc, key string, letter byte) error {
	obj, err := l.Open(ctx, key, Range{})
	if errors.Is(err, fs.ErrNotExist) {
		return put(l, ctx, key, []byte{letter}, Condition{IfAbsent: true})
	}
	if err != nil {
		return err
	}
	defer obj.Close()
	value := make([]byte, obj.Size())
	if err := obj.ReadAt(ctx, value, 0); err != nil {
		return err
	}
	return put(l, ctx, key, append(value, letter), Condition{IfVersion: obj.Version()})
}

// raceOnNFS has two clients append to one key, in an order of operations that
// the seed decides. It returns how many appends succeeded and yet are missing,
// and how often a published file was written to.
func raceOnNFS(t *testing.T, seed uint64, put putFunc) (lost, damaged int, err error) {
	const appends = 4
	synctest.Test(t, func(t *testing.T) {
		server := newNFSServer()
		type outcome struct {
			done int
			err  error
		}
		outcomes := make(chan outcome)
		for i := range byte(2) {
			l, client := server.mount()
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			// The clock is synctest's. Some pauses outlast a whole write of the other client.
			client.before = func() { time.Sleep(time.Microsecond << random.IntN(14)) }
			go func() {
				var o outcome
				for o.done < appends && o.err == nil {
					switch err := appendLetter(t.Context(), l, put, "k", 'a'+i); {
					case err == nil:
						o.done++
					case !errors.Is(err, ErrConflict):
						o.err = err
					}
				}
				outcomes <- o
			}()
		}
		first, second := <-outcomes, <-outcomes
		reader, _ := server.mount()
		value, readErr := valueAt(t.Context(), reader, "k")
		lost = first.done + second.done - len(value)
		damaged = server.damaged
		err = errors.Join(first.err, second.err, readErr)
	})
	return lost, damaged, err
}

const nfsRaces = 300

func TestNFSLosesWritesOfAProtocolThatTrustsNames(t *testing.T) {
	var allLost, allDamaged int
	for seed := range uint64(nfsRaces) {
		lost, damaged, _ := raceOnNFS(t, seed, putTrustingNames)
		allLost += max(lost, 0)
		allDamaged += damaged
	}
	t.Logf("%d appends lost, and %d writes to published files", allLost, allDamaged)
	if allLost == 0 || allDamaged == 0 {
		t.Error("the fake does not show the faults that it is there for")
	}
}

func TestNFSLosesNoWrites(t *testing.T) {
	for name, put := range map[string]putFunc{"Put": (*LocalStore).Put, "Stage": putStaged} {
		for seed := range uint64(nfsRaces) {
			if lost, damaged, err := raceOnNFS(t, seed, put); lost != 0 || damaged != 0 || err != nil {
				t.Fatalf("%s, seed %d: %d appends lost, %d writes to published files, error %v", name, seed, lost, damaged, err)
			}
		}
	}
}

func TestNFSClientsActOnTheCurrentVersion(t *testing.T) {
	const key = "a/b/k"
	ctx, server := t.Context(), newNFSServer()
	here, _ := server.mount()
	there, _ := server.mount()
	want := func(l *LocalStore, value string) {
		t.Helper()
		if got, err := valueAt(ctx, l, key); got != value {
			t.Fatalf("got %q (error %v), want %q", got, err, value)
		}
	}
	// Each absence is cached here before the key appears there.
	want(here, absent)
	check(t, there.Put(ctx, key, []byte("one"), Condition{}))
	check(t, here.Delete(ctx, key, Condition{}))
	want(there, absent)
	want(here, absent)
	check(t, there.Put(ctx, key, []byte("two"), Condition{}))
	want(here, "two")

	old, err := here.Open(ctx, key, Range{})
	check(t, err, there.Put(ctx, key, []byte("three"), Condition{}))
	defer old.Close()
	if err := here.Delete(ctx, key, Condition{IfVersion: old.Version()}); !errors.Is(err, ErrConflict) {
		t.Errorf("deleting an old version: %v", err)
	}
	want(there, "three")
	for name := range server.root.children["a"].children["b"].children {
		if strings.HasSuffix(name, lockSuffix) {
			t.Errorf("%s is left", name)
		}
	}
}
