package store_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/storetest"
)

func passOn(ctx context.Context, _ store.Request, next func(context.Context) error) error {
	return next(ctx)
}

func TestWrappedStoreKeepsTheContracts(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Writer {
		return store.Wrap(store.Local(t.TempDir(), store.NoSync()), passOn).(store.Writer)
	})
}

func TestWrapKeepsJustTheAbilitiesOfTheStore(t *testing.T) {
	type (
		lister interface{ store.Lister }
		stager interface{ store.Stager }
		copier interface{ store.Copier }
		both   interface {
			store.Stager
			store.Copier
		}
		listingCopier interface {
			store.Lister
			store.Copier
		}
		everything interface {
			both
			store.Lister
		}
	)
	abilities := func(s store.Store) [4]bool {
		_, lists := s.(store.Lister)
		_, writes := s.(store.Writer)
		_, stages := s.(store.Stager)
		_, copies := s.(store.Copier)
		return [4]bool{lists, writes, stages, copies}
	}
	for _, s := range []store.Store{
		struct{ store.Store }{}, struct{ lister }{}, struct{ store.Writer }{}, struct{ stager }{}, struct{ copier }{},
		struct{ both }{}, struct{ listingCopier }{}, struct{ everything }{}, store.Memory(), store.Local(t.TempDir()), store.FS(fstest.MapFS{}),
	} {
		wrapped := store.Wrap(store.Wrap(s, passOn), passOn)
		if abilities(wrapped) != abilities(s) || store.TraitsOf(wrapped) != store.TraitsOf(s) {
			t.Errorf("%T has %v, and wrapped %v", s, abilities(s), abilities(wrapped))
		}
		_, isLocal := s.(*store.LocalStore)
		if _, found := store.As[*store.LocalStore](wrapped); found != isLocal {
			t.Errorf("%T: As gave %v", s, found)
		}
	}
}

func TestHookSeesEachRequest(t *testing.T) {
	var seen []string
	s := store.Wrap(store.Local(t.TempDir()), func(ctx context.Context, r store.Request, next func(context.Context) error) error {
		err := next(ctx)
		seen = append(seen, fmt.Sprint(r, err == nil))
		return err
	}).(store.Stager)
	ctx := t.Context()
	putErr := s.Put(ctx, "d/a", []byte("value"), store.Condition{})
	staged, stageErr := s.Stage(ctx, "d/b")
	object, openErr := s.Open(ctx, "d/a", store.Range{})
	if err := errors.Join(putErr, stageErr, openErr); err != nil {
		t.Fatal(err)
	}
	_, writeErr := staged.WriteAt([]byte("abc"), 4)
	err := errors.Join(writeErr, staged.Commit(ctx, store.Condition{}), staged.Close(),
		object.ReadAt(ctx, make([]byte, 2), 1), object.Close(), s.Delete(ctx, "d/a", store.Condition{}))
	if err != nil {
		t.Fatal(err)
	}
	for entry, err := range s.(store.Lister).List(ctx, "d", true) {
		if err != nil || entry.Key != "d/b" {
			t.Errorf("listed %v, %v", entry, err)
		}
	}
	if _, err := s.Open(ctx, "d/a", store.Range{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	want := []string{
		"{put d/a 0 5} true", "{stage d/b 0 0} true", "{open d/a 0 0} true", "{commit d/b 0 7} true",
		"{read d/a 1 2} true", "{delete d/a 0 0} true", "{list d 0 0} true", "{open d/a 0 0} false",
	}
	if !slices.Equal(seen, want) {
		t.Errorf("saw %q", seen)
	}
}

func TestHookCannotFakeASuccess(t *testing.T) {
	inner := store.Memory()
	put := func(hook store.Hook) error {
		return store.Wrap(inner, hook).(store.Writer).Put(t.Context(), "k", nil, store.Condition{IfAbsent: true})
	}
	if err := put(func(context.Context, store.Request, func(context.Context) error) error { return nil }); err == nil {
		t.Error("a write that was skipped succeeded")
	}
	err := put(func(ctx context.Context, _ store.Request, next func(context.Context) error) error {
		ended, cancel := context.WithCancel(ctx)
		cancel()
		if next(ended) == nil {
			t.Error("the hook's context was not used")
		}
		return errors.Join(next(ctx), next(ctx))
	})
	if err != nil {
		t.Errorf("a write must be repeated after a failure, and only then: %v", err)
	}
	err = put(func(ctx context.Context, _ store.Request, next func(context.Context) error) error {
		_ = next(ctx)
		return nil
	})
	if !errors.Is(err, store.ErrConflict) {
		t.Errorf("a failure that the hook dropped gave %v", err)
	}
}
