//go:build !(linux || darwin) || !(amd64 || arm64)

package dylib

import (
	"errors"
	"fmt"
	"runtime"
)

func (Library) bind(map[string]any) error {
	return fmt.Errorf("loading C libraries on %s/%s: %w", runtime.GOOS, runtime.GOARCH, errors.ErrUnsupported)
}
