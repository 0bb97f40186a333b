//go:build !linux && !darwin && !freebsd

package shmem

import (
	"errors"
	"fmt"
	"os"
	"runtime"
)

const noFollow = 0

var errUnsupported = fmt.Errorf("shared memory on %s: %w", runtime.GOOS, errors.ErrUnsupported)

func folder() string { return "" }

func forbid([]byte) error { return errUnsupported }

// Anonymous is not supported on this system.
func Anonymous(int) (*os.File, error) { return nil, errUnsupported }

// Grow is not supported on this system.
func Grow(*os.File, int, int) error { return errUnsupported }

// Map is not supported on this system.
func Map(*os.File, int, bool) ([]byte, error) { return nil, errUnsupported }

// Unmap is not supported on this system.
func Unmap([]byte) error { return errUnsupported }

// Register is not supported on this system.
func Register(*os.File, uint64) (uint64, error) { return 0, errUnsupported }

// Alive is not supported on this system.
func Alive(*os.File, uint64) (bool, error) { return false, errUnsupported }
