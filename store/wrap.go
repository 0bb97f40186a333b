package store

import (
	"context"
	"errors"
	"fmt"
)

// Op is a kind of request.
type Op string

// The requests that a [Hook] sees, each named after its method.
const (
	OpOpen   Op = "open"
	OpRead   Op = "read"
	OpList   Op = "list"
	OpPut    Op = "put"
	OpDelete Op = "delete"
	OpStage  Op = "stage"
	OpCommit Op = "commit"
	OpCopy   Op = "copy"
)

// Request is one call of a store, or of an object that it has opened or staged.
// A remote store may answer it with no HTTP request, or with several.
type Request struct {
	Op Op
	// Key is the object's, or for a listing the folder's.
	Key string
	// Offset is where a read begins. Bytes is the size of a read, a put or a commit.
	Offset, Bytes int64
}

// Hook is called for each request, from any goroutine, and makes it by calling next.
// It may count, time or delay the request, give it a deadline, or refuse it by
// returning an error. It cannot make a request succeed that has not.
//
// After a failure it may call next again, which repeats any request but a commit or a
// listing. A listing lasts as long as the loop over it, which may make other requests.
type Hook func(ctx context.Context, r Request, next func(context.Context) error) error

// Wrap returns s with a hook around each of its requests. The result is a [Writer],
// a [Lister], a [Stager] or a [Copier] just if s is. It has the traits of s, and is as
// safe for jobs. Close or commit s itself.
func Wrap(s Store, hook Hook) Store {
	h := &hooked{s, hook}
	l, w, st, c := hookedLister{h}, hookedWriter{h}, hookedStager{h}, hookedCopier{h}
	_, lists := s.(Lister)
	_, writes := s.(Writer)
	_, stages := s.(Stager)
	_, copies := s.(Copier)
	// A type has a method or lacks it, so each set of abilities takes a type of its own.
	switch {
	case lists && stages && copies:
		return struct {
			*hooked
			hookedLister
			hookedWriter
			hookedStager
			hookedCopier
		}{h, l, w, st, c}
	case lists && stages:
		return struct {
			*hooked
			hookedLister
			hookedWriter
			hookedStager
		}{h, l, w, st}
	case lists && copies:
		return struct {
			*hooked
			hookedLister
			hookedWriter
			hookedCopier
		}{h, l, w, c}
	case lists && writes:
		return struct {
			*hooked
			hookedLister
			hookedWriter
		}{h, l, w}
	case lists:
		return struct {
			*hooked
			hookedLister
		}{h, l}
	case stages && copies:
		return struct {
			*hooked
			hookedWriter
			hookedStager
			hookedCopier
		}{h, w, st, c}
	case stages:
		return struct {
			*hooked
			hookedWriter
			hookedStager
		}{h, w, st}
	case copies:
		return struct {
			*hooked
			hookedWriter
			hookedCopier
		}{h, w, c}
	case writes:
		return struct {
			*hooked
			hookedWriter
		}{h, w}
	}
	return h
}

// As returns the first store that is a T, of s and those that it wraps. Jobs find a
// store's traits, locks and links this way. Requests to the result bypass the wrappers around it.
//
// A store wraps another if it has the method Unwrap() Store, as the result of [Wrap] does.
// By that it promises that a key names the same object in both. It should also pass on
// [LocalStore.StageExclusive], by which the editors of a zip take turns.
func As[T any](s Store) (found T, ok bool) {
	for {
		if found, ok = s.(T); ok {
			return found, true
		}
		wrapper, wraps := s.(interface{ Unwrap() Store })
		if !wraps {
			return found, false
		}
		s = wrapper.Unwrap()
	}
}

var errNotMade = errors.New("the store's hook neither made the request nor refused it")

// run passes a request through the hook. It calls attempt again only after a failure, and only if it is repeatable.
func (hook Hook) run(ctx context.Context, r Request, attempt func(context.Context) error) error {
	repeatable := r.Op != OpCommit && r.Op != OpList
	made := false
	var outcome error
	err := hook(ctx, r, func(ctx context.Context) error {
		if !made || outcome != nil && repeatable {
			made = true
			outcome = attempt(ctx)
		}
		return outcome
	})
	switch {
	case err != nil:
		return err
	case !made:
		return fmt.Errorf("%s %s: %w", r.Op, r.Key, errNotMade)
	}
	return outcome
}
