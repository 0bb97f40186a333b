// Package dylib loads C libraries at run time, without cgo.
//
// Importing it links the system's loader, so the default command must not. It imports nothing of the project.
package dylib

import (
	"errors"
	"fmt"
)

// Library describes a C library.
type Library struct {
	// Linux and Darwin list the names of its files there, in order of preference.
	// Each must have the binary interface that the caller expects.
	Linux, Darwin []string
	// Install tells users how to get it.
	Install string
}

// Bind loads the library, and sets each pointer to a function variable to the C function of its name.
// A pointer to a uintptr gets the address instead. The library stays loaded.
func (l Library) Bind(functions map[string]any) error {
	err := l.bind(functions)
	if err == nil || l.Install == "" || errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return fmt.Errorf("%w; %s", err, l.Install)
}
