package objectstore

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

// TestCacheHistory adds, reads and drops overlapping ranges at random.
func TestCacheHistory(t *testing.T) {
	const size, limit = 2000, 6000
	random, c, hits := rand.New(rand.NewPCG(1, 2)), newCache(limit), 0
	values := make([][]byte, 3)
	for step := range 20_000 {
		i := random.IntN(len(values))
		o := &object{name: fmt.Sprint(i), size: size, version: "same"}
		if values[i] == nil || random.IntN(100) == 0 {
			values[i] = make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{byte(step), byte(step >> 8)}).Read(values[i])
			c.drop(o.name)
		}
		c.describe(o)
		off := random.IntN(size/50) * 50
		want := values[i][off:min(size, off+50+random.IntN(10)*50)]
		if got := make([]byte, len(want)); c.read(o, got, int64(off)) {
			if hits++; !bytes.Equal(got, want) {
				t.Fatalf("step %d: wrong bytes", step)
			}
		}
		c.add(o, want, int64(off))
		held := 0
		for _, known := range c.objects {
			for _, s := range known.spans {
				held += s.cost()
			}
		}
		if held != c.recent.Cost() || held > limit {
			t.Fatalf("step %d: it holds %d and counts %d", step, held, c.recent.Cost())
		}
	}
	if hits < 1000 {
		t.Errorf("only %d hits", hits)
	}
}

func TestCacheRefusesWhatWasReadBeforeAWrite(t *testing.T) {
	c, o := newCache(1000), &object{name: "k", size: 3, version: "old"}
	c.describe(o)
	c.drop("k")
	c.add(o, []byte("old"), 0)
	if c.describe(&object{name: "k"}) {
		t.Error("the old value was cached")
	}
}
