//go:build !amd64 || purego

package deflate

// useAssembly exists for the tests, which run every path that the build has.
var useAssembly = false

func decodeBulk(z *inflater) bool { return decodeBulkGo(z) }

func adlerSums(data []byte) (plain, weighted uint32) { return adlerSumsGo(data) }
