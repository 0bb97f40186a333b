package mem

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestPoolGivesAnyGoroutineItsValue(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var pool Pool[[64]byte]
	value := new([64]byte)
	got := make(chan *[64]byte)
	for range 100 {
		pool.Put(value)
		go func() { got <- pool.Get() }()
		if <-got != value {
			t.Fatal("an idle value was hidden")
		}
	}
	pool.Put(new([64]byte))
	runtime.GC()
	if pool.Get() != nil {
		t.Error("an idle value outlived a collection")
	}
}
