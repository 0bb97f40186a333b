package lz4

const useAssembly = false

func decodeBulk(_, _ []byte) (di, si int)            { return 0, 0 }
func writeBulk(*writer, []byte, []byte, []match) int { return 0 }
func sparseBulk(*finder, []byte)                     {}
func denseBulk(*finder, []byte)                      {}
