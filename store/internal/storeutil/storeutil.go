// Package storeutil has what the stores outside package store share.
// It imports only package store.
package storeutil

import (
	"context"
	"iter"
	"strings"

	"github.com/gozarr/zarr/store"
)

// CheckRequest returns why a request for key must not be made, if it must not.
func CheckRequest(ctx context.Context, key string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return store.CheckKey(key)
}

// ListPrefix checks a request to list dir, and returns how keys below it begin.
func ListPrefix(ctx context.Context, dir string) (string, error) {
	if dir == "" {
		return "", ctx.Err()
	}
	return dir + "/", CheckRequest(ctx, dir)
}

// List is [store.Lister.List] for a store that has its keys at hand. objects
// returns all those whose keys begin with a prefix, however deep they lie.
func List(ctx context.Context, dir string, recursive bool, objects func(prefix string) ([]store.Entry, error)) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		var entries []store.Entry
		prefix, err := ListPrefix(ctx, dir)
		if err == nil {
			entries, err = objects(prefix)
		}
		if err != nil {
			yield(store.Entry{}, err)
			return
		}
		folders := map[string]bool{}
		for _, entry := range entries {
			if name, _, nested := strings.Cut(entry.Key[len(prefix):], "/"); nested && !recursive {
				if folders[name] {
					continue
				}
				folders[name] = true
				entry = store.Entry{Key: prefix + name, Folder: true}
			}
			if !yield(entry, nil) {
				return
			}
		}
	}
}
