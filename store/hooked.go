package store

import (
	"context"
	"iter"
	"sync"

	"github.com/gozarr/zarr/internal/sys/expansion"
)

// hooked is the part of a store from [Wrap] that reads. The types below each add one ability.
type hooked struct {
	inner Store
	hook  Hook
}

func (h *hooked) Unwrap() Store { return h.inner }

// Traits is here for the sake of wrappers that look no further than h.
func (h *hooked) Traits() Traits { return TraitsOf(h.inner) }

func (h *hooked) Open(ctx context.Context, key string, first Range) (Object, error) {
	var object Object
	err := h.hook.run(ctx, Request{Op: OpOpen, Key: key}, func(ctx context.Context) error {
		opened, err := h.inner.Open(ctx, key, first)
		if err == nil {
			object = opened
		}
		return err
	})
	if err == nil {
		return hookedObject{object, h.hook, key}, nil
	}
	if object != nil {
		object.Close()
	}
	return nil, err
}

type hookedObject struct {
	Object
	hook Hook
	key  string
}

func (o hookedObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	r := Request{Op: OpRead, Key: o.key, Offset: off, Bytes: int64(len(p))}
	return o.hook.run(ctx, r, func(ctx context.Context) error { return o.Object.ReadAt(ctx, p, off) })
}

// Expands implements expansion.Lazy, by which readers refuse a compression bomb.
func (o hookedObject) Expands() bool {
	lazy, ok := o.Object.(expansion.Lazy)
	return ok && lazy.Expands()
}

type hookedLister struct{ *hooked }

func (h hookedLister) List(ctx context.Context, dir string, recursive bool) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		wanted := true
		err := h.hook.run(ctx, Request{Op: OpList, Key: dir}, func(ctx context.Context) error {
			for entry, err := range h.inner.(Lister).List(ctx, dir, recursive) {
				if err != nil && entry.Link == "" {
					return err
				}
				if wanted = yield(entry, err); !wanted {
					break
				}
			}
			return nil
		})
		if err != nil && wanted {
			yield(Entry{}, err)
		}
	}
}

type hookedWriter struct{ *hooked }

func (h hookedWriter) Put(ctx context.Context, key string, value []byte, cond Condition) error {
	return h.hook.run(ctx, Request{Op: OpPut, Key: key, Bytes: int64(len(value))}, func(ctx context.Context) error {
		return h.inner.(Writer).Put(ctx, key, value, cond)
	})
}

func (h hookedWriter) Delete(ctx context.Context, key string, cond Condition) error {
	return h.hook.run(ctx, Request{Op: OpDelete, Key: key}, func(ctx context.Context) error {
		return h.inner.(Writer).Delete(ctx, key, cond)
	})
}

type hookedCopier struct{ *hooked }

func (h hookedCopier) Copy(ctx context.Context, key string, from Store, fromKey string, version Version) error {
	return h.hook.run(ctx, Request{Op: OpCopy, Key: key}, func(ctx context.Context) error {
		return h.inner.(Copier).Copy(ctx, key, from, fromKey, version)
	})
}

type hookedStager struct{ *hooked }

func (h hookedStager) Stage(ctx context.Context, key string) (Staged, error) {
	return h.stage(ctx, key, h.inner.(Stager).Stage)
}

// StageExclusive is [LocalStore.StageExclusive] where the store within has that, and otherwise Stage.
func (h hookedStager) StageExclusive(ctx context.Context, key string) (Staged, error) {
	exclusive, ok := As[interface {
		StageExclusive(ctx context.Context, key string) (Staged, error)
	}](h.inner)
	if !ok {
		return h.Stage(ctx, key)
	}
	return h.stage(ctx, key, exclusive.StageExclusive)
}

func (h hookedStager) stage(ctx context.Context, key string, begin func(context.Context, string) (Staged, error)) (Staged, error) {
	var staged Staged
	err := h.hook.run(ctx, Request{Op: OpStage, Key: key}, func(ctx context.Context) error {
		begun, err := begin(ctx, key)
		if err == nil {
			staged = begun
		}
		return err
	})
	if err == nil {
		return &hookedStaged{Staged: staged, hook: h.hook, key: key}, nil
	}
	if staged != nil {
		staged.Close()
	}
	return nil, err
}

type hookedStaged struct {
	Staged
	hook Hook
	key  string

	mu   sync.Mutex
	size int64
}

func (s *hookedStaged) WriteAt(p []byte, off int64) (int, error) {
	s.mu.Lock()
	s.size = max(s.size, off+int64(len(p)))
	s.mu.Unlock()
	return s.Staged.WriteAt(p, off)
}

func (s *hookedStaged) Commit(ctx context.Context, cond Condition) error {
	r := Request{Op: OpCommit, Key: s.key, Bytes: s.size}
	return s.hook.run(ctx, r, func(ctx context.Context) error { return s.Staged.Commit(ctx, cond) })
}
