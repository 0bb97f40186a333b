//go:build amd64 || arm64

package cudatest

import "github.com/ebitengine/purego"

const canLoad = true

func load(path string) error {
	library, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	purego.RegisterLibFunc(&standIn.get, library, "standInGet")
	purego.RegisterLibFunc(&standIn.set, library, "standInSet")
	return nil
}
