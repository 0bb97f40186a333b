//go:build !linux || !(amd64 || arm64)

package cuda

import (
	"errors"
	"fmt"
	"runtime"
)

func bind(map[string]any) error {
	return fmt.Errorf("%s/%s: %w", runtime.GOOS, runtime.GOARCH, errors.ErrUnsupported)
}
