//go:build !linux || !(amd64 || arm64)

package cudatest

import "errors"

const canLoad = false

func load(string) error { return errors.ErrUnsupported }
