//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

//go:generate go run -tags generate ./gen -out vector_amd64.s

var useAssembly = cpu.X86.HasAVX2
