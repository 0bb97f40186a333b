//go:build !linux

package shmem

import (
	"errors"
	"os"
)

func (*Mapping) useHugePages() error { return errors.ErrUnsupported }

func isNameless(*os.File) bool { return false }

func movePages([]byte) []byte { return nil }
