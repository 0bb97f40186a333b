//go:build !purego

package deflate

import "golang.org/x/sys/cpu"

//go:generate go run gen/main.go -out kernels_amd64.s

var useAssembly = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

func decodeBulk(z *inflater) bool {
	if !useAssembly {
		return decodeBulkGo(z)
	}
	return decodeBulkAsm(z, z.in[:len(z.in)-inputMargin], z.out[:len(z.out)-outputMargin])
}

func adlerSums(data []byte) (plain, weighted uint32) {
	if !useAssembly {
		return adlerSumsGo(data)
	}
	return adlerSumsAsm(data)
}

//go:noescape
func decodeBulkAsm(z *inflater, in, out []byte) bool

//go:noescape
func adlerSumsAsm(data []byte) (plain, weighted uint32)
