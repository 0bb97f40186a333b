package dataset_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/store"
)

// sampleBytes is what a job reads of an object of its source before it begins.
const sampleBytes = 4 << 10

// straddling changes a store between a job's first read of one key and its first read of another, whichever the job asks for first.
type straddling struct {
	*store.MemoryStore
	old         store.Store
	early, late string
	change      func()
	servedEarly atomic.Bool
}

func (s *straddling) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	switch {
	case first.Length == sampleBytes:
	case key == s.early && !s.servedEarly.Swap(true):
		defer s.change()
		return s.old.Open(ctx, key, first)
	case key == s.late:
		s.change()
	}
	return s.MemoryStore.Open(ctx, key, first)
}

// The step that is replaced lies in two chunks, both on the edge.
func TestNoJobMixesTheEdgeOfASourceThatGrew(t *testing.T) {
	layout := feedLayout{v: zarr.Spec{Chunks: []int{1, 8}, Codecs: []codec.Spec{}}, timeLast: true}
	before := snapshot(t, layout.store(t, stepsOf(10, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)))
	relaid := func(spec zarr.Spec) dataset.Option {
		return dataset.Layout(func(path string, target *zarr.Spec) error {
			if path == "v" {
				target.Chunks, target.Codecs = spec.Chunks, spec.Codecs
			}
			return nil
		})
	}
	copying := func(options ...dataset.Option) func(store.Store) error {
		return func(src store.Store) error {
			return dataset.Copy(t.Context(), store.Memory(), "", nodeAt(t, src, ""), options...)
		}
	}
	for name, run := range map[string]func(src store.Store) error{
		"copy":    copying(),
		"rechunk": copying(relaid(zarr.Spec{Chunks: []int{2, 3}})),
		"append": func(src store.Store) error {
			return dataset.Append(t.Context(), nodeAt(t, layout.store(t, stepsOf(10, 1)), ""), nodeAt(t, src, ""), "time")
		},
	} {
		during := func(t *testing.T, steps []step) error {
			st := restored(t, before)
			change := sync.OnceFunc(func() { succeed(t, appendInTime(t, st, layout.store(t, steps), replacing)) })
			return run(&straddling{MemoryStore: st, old: restored(t, before), early: "v/c/0/1", late: "v/c/1/1", change: change})
		}
		t.Run(name, func(t *testing.T) {
			succeed(t, during(t, stepsOf(20, 12)))
			requireMention(t, during(t, stepsOf(20, 11, 12)), "has changed")
		})
	}
}

// The part that finishes the target has read all its share before the source grew. Only the other part has met the growth.
func TestNoPartFinishesACopyThatMixesTheEdge(t *testing.T) {
	layout := feedLayout{v: zarr.Spec{Chunks: []int{1, 8}, Codecs: []codec.Spec{}}, timeLast: true}
	before := snapshot(t, layout.store(t, stepsOf(10, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)))
	during := func(first int, steps []step) (*store.MemoryStore, error) {
		st, dst := restored(t, before), store.Memory()
		grow := sync.OnceFunc(func() { succeed(t, appendInTime(t, st, layout.store(t, steps), replacing)) })
		var otherErr error
		runOther := sync.OnceFunc(func() {
			otherErr = copyQuietly(t, dst, &growingOnRead{MemoryStore: st, grow: grow}, dataset.Part(1-first, 2))
		})
		err := copyQuietly(t, dst, st, dataset.Part(first, 2), dataset.Progress(func(done, total int64) {
			if done == total {
				runOther()
			}
		}))
		return dst, errors.Join(err, otherErr)
	}
	for first := range 2 {
		dst, err := during(first, stepsOf(20, 12))
		succeed(t, err)
		requireValues(t, dst, restored(t, before), "v", "time")

		dst, err = during(first, stepsOf(20, 11, 12))
		requireMention(t, err, "has changed")
		_, err = zarr.OpenNode(t.Context(), dst, "")
		failWith(t, err, fs.ErrNotExist)
	}
}

// growingOnRead changes a store once a job has planned its work, and begins to read the values of v.
type growingOnRead struct {
	*store.MemoryStore
	grow func()
}

func (g *growingOnRead) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if strings.HasPrefix(key, "v/c/") && first.Length != sampleBytes {
		g.grow()
	}
	return g.MemoryStore.Open(ctx, key, first)
}
