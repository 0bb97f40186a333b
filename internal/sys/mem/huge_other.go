//go:build !linux

package mem

func adviseHeap([]byte) {}

func adviseMapping([]byte) {}
