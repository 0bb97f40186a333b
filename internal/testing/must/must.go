// Package must has the small checks that tests share. It imports nothing of
// the project, so the tests inside any package can use it.
package must

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

// Get returns value, and panics if there is an error. It is for calls whose failure is not what a test is about.
func Get[T any](value T, err error) T {
	Do(err)
	return value
}

// Do is [Get] for a call that returns only an error.
func Do(err error) {
	if err != nil {
		panic(err)
	}
}

// Fail ends the test unless err is an error that wraps target, or any error if target is nil.
// It also reports each of the words that the message lacks.
func Fail(t testing.TB, err, target error, words ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not mention %q", err, word)
		}
	}
}

// ErrorIs reports an error that does not wrap want. Unlike [Fail], it takes a nil
// want to mean no error, and lets the test go on, so any goroutine may call it.
func ErrorIs(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

// Equal ends the test if two slices differ.
func Equal[T comparable](t testing.TB, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
