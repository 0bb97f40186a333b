// Package storeutil has what the stores outside package store share.
package storeutil

import (
	"context"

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
