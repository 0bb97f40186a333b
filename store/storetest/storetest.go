// Package storetest checks that a store keeps the contracts of package store.
// It imports only that package.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/zarr/store"
)

// Run runs the whole suite, on a fresh and empty store from create for each
// test. It covers listing and staging if the store has them.
func Run(t *testing.T, create func(t *testing.T) store.Writer) {
	t.Helper()
	RunReading(t, func(t *testing.T, objects map[string][]byte) store.Store {
		s := create(t)
		for key, value := range objects {
			put(t, s, key, value)
		}
		return s
	})
	for _, test := range writingTests {
		t.Run(test.name, func(t *testing.T) { test.run(t, create(t)) })
	}
}

// RunReading runs the half of the suite that only reads. It calls create once,
// for a store that holds just the given objects.
func RunReading(t *testing.T, create func(t *testing.T, objects map[string][]byte) store.Store) {
	t.Helper()
	s := create(t, sampleObjects())
	for _, test := range readingTests {
		t.Run(test.name, func(t *testing.T) { test.run(t, s) })
	}
}

// noise returns n bytes that depend on seed.
func noise(seed byte, n int) []byte {
	value := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(value) // never fails
	return value
}

// read returns an object's value and version.
func read(ctx context.Context, s store.Store, key string) (value []byte, version store.Version, err error) {
	obj, err := s.Open(ctx, key, store.Range{})
	if err != nil {
		return nil, "", err
	}
	value, version = make([]byte, obj.Size()), obj.Version()
	return value, version, errors.Join(obj.ReadAt(ctx, value, 0), obj.Close())
}

// open returns an object that is closed when the test ends.
func open(t *testing.T, s store.Store, key string, first store.Range) store.Object {
	t.Helper()
	obj, err := s.Open(t.Context(), key, first)
	if err != nil {
		t.Fatalf("Open(%q, %+v): %v", key, first, err)
	}
	closeLater(t, obj)
	return obj
}

func closeLater(t *testing.T, c io.Closer) {
	t.Cleanup(func() { wantError(t, "Close", c.Close(), nil) })
}

func put(t *testing.T, s store.Writer, key string, value []byte) {
	t.Helper()
	if err := s.Put(t.Context(), key, value, store.Condition{}); err != nil {
		t.Fatalf("Put(%q): %v", key, err)
	}
}

func wantValue(t *testing.T, s store.Store, key string, want []byte) {
	t.Helper()
	got, _, err := read(t.Context(), s, key)
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("%q holds %d bytes %.20q (error %v), want %d bytes %.20q", key, len(got), got, err, len(want), want)
	}
}

func wantAbsent(t *testing.T, s store.Store, key string) {
	t.Helper()
	_, _, err := read(t.Context(), s, key)
	wantError(t, "reading "+key, err, fs.ErrNotExist)
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got error %v, want %v", what, got, want)
	}
}

func cancelled(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}
