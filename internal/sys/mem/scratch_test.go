package mem

import (
	"runtime"
	"testing"
	"weak"
)

func TestALargeBufferIsLentOnceAndToAnyGoroutine(t *testing.T) {
	const size = largeScratch + 1
	first := Borrow(size)
	for range 100 {
		done := make(chan struct{})
		go func() {
			first.Release()
			close(done)
		}()
		<-done
		if Borrow(size) != first {
			t.Fatal("the idle buffer was not used again")
		}
	}
	if Borrow(size) == first {
		t.Error("one buffer was handed out twice")
	}
}

func TestAnIdleLargeBufferIsCollected(t *testing.T) {
	const size = 2 * largeScratch
	s := Borrow(size)
	watched := weak.Make(&s.B[0])
	s.Release()
	runtime.GC()
	if watched.Value() != nil {
		t.Error("the pool keeps the buffer")
	}
	if got := len(Borrow(size).B); got != size {
		t.Errorf("the next buffer has %d bytes", got)
	}
}
