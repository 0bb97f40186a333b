//go:build (linux || darwin) && (amd64 || arm64)

package dylib

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/ebitengine/purego"
)

func (l Library) bind(functions map[string]any) error {
	library, err := l.open()
	if err != nil {
		return err
	}
	for name, variable := range functions {
		address, err := purego.Dlsym(library, name)
		if err != nil {
			return fmt.Errorf("the library is too old: %w", err)
		}
		if raw, ok := variable.(*uintptr); ok {
			*raw = address
		} else {
			purego.RegisterFunc(variable, address)
		}
	}
	return nil
}

func (l Library) open() (uintptr, error) {
	names, folders := l.Linux, []string{""}
	if runtime.GOOS == "darwin" {
		// A bare name would be sought in the working folder, where anyone's file may lie.
		names, folders = l.Darwin, []string{"/opt/homebrew/lib/", "/usr/local/lib/", "/opt/local/lib/"}
	}
	if len(names) == 0 {
		return 0, fmt.Errorf("%s: %w", runtime.GOOS, errors.ErrUnsupported)
	}
	var first error
	for _, name := range names {
		for _, folder := range folders {
			library, err := purego.Dlopen(folder+name, purego.RTLD_NOW|purego.RTLD_LOCAL)
			if err == nil {
				return library, nil
			}
			first = cmp.Or(first, err)
		}
	}
	if len(names) > 1 {
		return 0, fmt.Errorf("%w (also tried: %s)", first, strings.Join(names[1:], ", "))
	}
	return 0, first
}
