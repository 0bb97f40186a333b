package store

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// CheckKey returns an error that wraps [ErrInvalidKey] unless key is well
// formed. Unlike [io/fs.ValidPath], it does not ask for UTF-8.
func CheckKey(key string) error {
	if strings.IndexByte(key, 0) >= 0 {
		return fmt.Errorf("%w %q: it has a NUL byte", ErrInvalidKey, key)
	}
	for name := range strings.SplitSeq(key, "/") {
		if name == "" || name == "." || name == ".." {
			return fmt.Errorf(`%w %q: an element is empty, "." or ".."`, ErrInvalidKey, key)
		}
	}
	return nil
}

func checkRequest(ctx context.Context, key string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return CheckKey(key)
}

// checkListing is checkRequest for a folder, which may be the root.
func checkListing(ctx context.Context, dir string) error {
	if dir == "" {
		return ctx.Err()
	}
	return checkRequest(ctx, dir)
}

// childKey returns the key of name in the folder dir.
func childKey(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// parentKey returns the folder that holds key.
func parentKey(key string) string {
	return key[:max(strings.LastIndexByte(key, '/'), 0)]
}

// checkRead returns an error unless ctx is live and n bytes at off lie inside the object.
func checkRead(ctx context.Context, key string, size, off int64, n int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if off < 0 || off > size || int64(n) > size-off {
		return fmt.Errorf("read %d bytes at %d of %s, which has %d: %w", n, off, key, size, io.ErrUnexpectedEOF)
	}
	return nil
}

// check returns ErrConflict unless the condition holds for a key whose state
// is given.
func (c Condition) check(key string, exists bool, version Version) error {
	if (c.IfAbsent && exists) || (c.IfVersion != "" && (!exists || version != c.IfVersion)) {
		return fmt.Errorf("%s: %w", key, ErrConflict)
	}
	return nil
}
