//go:build amd64 || arm64

package cuda

import (
	"fmt"

	"github.com/ebitengine/purego"
)

// bind sets each function variable to the driver's function of that name.
func bind(functions map[string]any) error {
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	for name, variable := range functions {
		address, err := purego.Dlsym(library, name)
		if err != nil {
			return fmt.Errorf("the one installed is older than CUDA 11: %w", err)
		}
		purego.RegisterFunc(variable, address)
	}
	return nil
}
