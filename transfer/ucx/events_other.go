//go:build !linux

package ucx

import (
	"errors"
	"os"
)

func openEvents(int) (*os.File, error) { return nil, errors.ErrUnsupported }

func readable(uintptr) bool { return false }

func yield() {}
