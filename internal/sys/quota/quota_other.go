//go:build !linux && !darwin && !freebsd && !netbsd

package quota

import "math"

func openFiles() uint64 { return math.MaxUint64 }

func mappable() uint64 { return unlimited }
