package sample

import (
	"bytes"
	"testing"
)

var guardBytes = bytes.Repeat([]byte{0xA5}, 512)

// Guard lends one buffer at a time. Buffers lie in turn against the start and
// the end of memory whose neighbours fault, where the system allows that, and
// have guard bytes on their other side.
type Guard struct {
	memory, guard []byte
	atEnd         bool
}

// NewGuard makes room for buffers of up to n bytes.
func NewGuard(t testing.TB, n int) *Guard { return &Guard{memory: fence(t, n+len(guardBytes))} }

// Buffer returns n bytes. Guard bytes that follow it are within its capacity.
func (g *Guard) Buffer(n int) []byte {
	b := g.memory[:n]
	g.guard = g.memory[n:][:len(guardBytes)]
	if g.atEnd = !g.atEnd; g.atEnd {
		start := len(g.memory) - n
		b, g.guard = g.memory[start:], g.memory[start-len(guardBytes):start]
	}
	copy(g.guard, guardBytes)
	return b
}

// Copy returns a buffer that holds data.
func (g *Guard) Copy(data []byte) []byte {
	b := g.Buffer(len(data))
	copy(b, data)
	return b
}

// Check fails the test if anything was written beside the latest buffer.
func (g *Guard) Check(t testing.TB) {
	t.Helper()
	if !bytes.Equal(g.guard, guardBytes) {
		t.Fatal("bytes beside the buffer were overwritten")
	}
}

// CheckNoAllocations fails the test unless f can run without allocating. It
// takes the best of several runs, since the race detector makes pools drop items.
func CheckNoAllocations(t testing.TB, f func()) {
	t.Helper()
	for range 50 {
		if testing.AllocsPerRun(1, f) == 0 {
			return
		}
	}
	t.Error("every run allocated")
}
