//go:build !purego

package kernel

// useAssembly is true, since every arm64 processor that Go runs on has NEON. Tests turn it off.
var useAssembly = true
