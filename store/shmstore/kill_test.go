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

	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/store"
)

func TestMain(m *testing.M) {
	testproc.Main(m, map[string]func([]string) error{"churn": churn, "count": count, "hold": hold})
}

// whole reports whether churn could have written value: its length decides its bytes.
func whole(value []byte) bool { return bytes.Count(value, []byte{byte(len(value))}) == len(value) }

// churn writes, reads and deletes until it is killed.
func churn(args []string) error {
	s, ctx := must.Get(Attach(args[0])), context.Background()
	random := rand.New(rand.NewPCG(uint64(must.Get(strconv.Atoi(args[1]))), 0))
	fmt.Println("ready")
	for {
		var value []byte
		var err error
		switch key := strconv.Itoa(random.IntN(5000)); random.IntN(4) {
		case 0:
			err = s.Delete(ctx, key, always)
		case 1:
			value, _, err = read(s, key)
		default:
			n := random.IntN(1 << random.IntN(15))
			err = s.Put(ctx, key, bytes.Repeat([]byte{byte(n)}, n), always)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) || !whole(value) {
			return errors.Join(err, errors.New("a call failed or a value is torn"))
		}
	}
}

func TestKilledWriters(t *testing.T) {
	const enough = 25 // kills in the middle of a transaction
	for seed, caught := 0, 0; caught < enough; {
		if seed > 2000 {
			t.Fatalf("only %d of %d kills left anything to undo", caught, seed)
		}
		// A new store has to grow and rebuild its table.
		s := create(t)
		for range 4 {
			seed += 2
			first := testproc.Start(t, "churn", s.Name(), strconv.Itoa(seed))
			last := testproc.Start(t, "churn", s.Name(), strconv.Itoa(seed+1))
			for _, p := range []*testproc.Process{first, last} {
				p.Line()
				time.Sleep(time.Duration(seed%7) * 300 * time.Microsecond)
				p.Kill()
			}
			if s.get(atJournal) != 0 {
				caught++
			}
			audit(t, s)
		}
		for entry, err := range s.List(t.Context(), "", true) {
			must.ErrorIs(t, err, nil)
			if value, _, err := read(s, entry.Key); err != nil || !whole(value) {
				t.Fatalf("%s is torn (error %v)", entry.Key, err)
			}
		}
		must.ErrorIs(t, errors.Join(s.Close(), Remove(s.Name())), nil)
	}
}

const increments = 2000

func count(args []string) error {
	s := must.Get(Attach(args[0]))
	for done := 0; done < increments; {
		value, version, err := read(s, "count")
		if err == nil {
			err = s.Put(context.Background(), "count", append(value, 1), store.Condition{IfVersion: version})
		}
		if err == nil {
			done++
		} else if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return s.Close()
}

func TestProcessesLoseNoUpdate(t *testing.T) {
	s := create(t)
	must.ErrorIs(t, s.Put(t.Context(), "count", nil, always), nil)
	var counters []*testproc.Process
	for range 3 {
		counters = append(counters, testproc.Start(t, "count", s.Name()))
	}
	for _, p := range counters {
		p.Wait()
	}
	if value, _, err := read(s, "count"); len(value) != 3*increments {
		t.Errorf("%d of %d updates are left (error %v)", len(value), 3*increments, err)
	}
	audit(t, s)
}

func hold(args []string) error {
	_, err := must.Get(Attach(args[0])).Open(context.Background(), "k", store.Range{})
	fmt.Println(err)
	time.Sleep(time.Hour)
	return nil
}

func TestADeadReaderFreesItsValue(t *testing.T) {
	s, value := create(t), make([]byte, 1<<20)
	must.ErrorIs(t, s.Put(t.Context(), "k", value, always), nil)
	size := s.ref(atSize)
	reader := testproc.Start(t, "hold", s.Name())
	if line := reader.Line(); line != "<nil>" {
		t.Fatal(line)
	}
	must.ErrorIs(t, s.Delete(t.Context(), "k", always), nil)
	reader.Kill()
	must.ErrorIs(t, s.Put(t.Context(), "k", value, always), nil)
	if s.ref(atSize) != size {
		t.Errorf("the store grew from %d to %d", size, s.ref(atSize))
	}
}
