// Package shmem is the system's shared memory: the files that hold it, their
// names, and their mappings.
// Of the project it imports only nd.
package shmem

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxName leaves room in a file name of 255 bytes.
const maxName = 200

func pathOf(name string) (string, error) {
	if errUnsupported != nil {
		return "", errUnsupported
	}
	if name == "" || name[0] == '.' || len(name) > maxName || strings.ContainsAny(name, "/\x00") {
		return "", fmt.Errorf("%w: the shared memory name %q must have 1 to %d bytes, no slash and no leading dot",
			fs.ErrInvalid, name, maxName)
	}
	return filepath.Join(folder(), name), nil
}

// Create makes a file that only this user can open. It gets its name once
// prepare has succeeded, so nobody attaches to a half-made one.
func Create(name string, prepare func(*os.File) error) (*os.File, error) {
	path, err := pathOf(name)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(path); err == nil {
		return nil, &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	f, err := os.CreateTemp(folder(), ".gozarr-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	if err = prepare(f); err == nil {
		err = os.Link(f.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Open opens the file with a name for reading and writing.
func Open(name string) (*os.File, error) {
	path, err := pathOf(name)
	if err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|noFollow, 0)
}

// Remove removes a name. The memory lasts while any process has it open.
func Remove(name string) error {
	path, err := pathOf(name)
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// Size returns the length of f, which must be a regular file.
func Size(f *os.File) (int, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	if size := int(info.Size()); info.Mode().IsRegular() && int64(size) == info.Size() {
		return size, nil
	}
	return 0, fmt.Errorf("%w: %s cannot be mapped as shared memory", fs.ErrInvalid, f.Name())
}
