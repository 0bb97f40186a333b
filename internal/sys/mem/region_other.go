//go:build !unix

package mem

import "errors"

const canMap = false

func mapBytes(int) ([]byte, error) { return nil, errors.ErrUnsupported }

func unmapBytes([]byte) {}
