package kernel

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"testing"

	"github.com/gozarr/zarr/internal/testing/sample"
)

// rig runs kernels on slices that border on guard pages, so that a read or a write beyond either end faults.
type rig struct {
	t       *testing.T
	dst     *sample.Guard
	sources [MaxPlanes]*sample.Guard
	// runs varies the alignments.
	runs int
}

func newRig(t *testing.T) *rig {
	const room = 4 << 20
	r := &rig{t: t, dst: sample.NewGuard(t, room)}
	for k := range r.sources {
		r.sources[k] = sample.NewGuard(t, room)
	}
	return r
}

// blank returns n bytes as a target has them before a kernel runs.
func blank(n int) []byte { return bytes.Repeat([]byte{0xa5}, n) }

// check holds that f turns a blank target into want, with and without assembly.
func (r *rig) check(name string, want []byte, sources [][]byte, f func(dst []byte, sources [][]byte)) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func(old bool) { useAssembly = old }(useAssembly)
	defer func() {
		if fault := recover(); fault != nil {
			r.t.Fatalf("%s (assembly: %t): %v", name, useAssembly, fault)
		}
	}()
	for _, useAssembly = range []bool{useAssembly, false} {
		// A guard lends its start and its end in turn. Without a margin the slices touch the guard page there.
		for _, margin := range []int{0, 0, 1 + r.runs%31, 1 + r.runs%29} {
			if !r.run(margin, want, sources, f) {
				r.t.Fatalf("%s is wrong (assembly: %t, margin: %d)", name, useAssembly, margin)
			}
		}
	}
	r.runs++
}

// run calls f once, on slices with a margin on both sides. It reports whether f wrote want and nothing else.
func (r *rig) run(margin int, want []byte, sources [][]byte, f func(dst []byte, sources [][]byte)) bool {
	placed := make([][]byte, len(sources))
	for k, src := range sources {
		// Each source has an alignment of its own.
		srcMargin := margin * (k + 2)
		placed[k] = r.sources[k].Buffer(len(src) + 2*srcMargin)[srcMargin:][:len(src)]
		copy(placed[k], src)
	}
	whole := r.dst.Copy(blank(len(want) + 2*margin))
	dst := whole[margin:][:len(want)]
	f(dst, placed)
	r.dst.Check(r.t)
	for k, src := range sources {
		if !bytes.Equal(placed[k], src) {
			return false
		}
	}
	edge := blank(margin)
	return bytes.Equal(dst, want) && bytes.HasPrefix(whole, edge) && bytes.HasSuffix(whole, edge)
}

// checkOne is check for a kernel with one source.
func (r *rig) checkOne(name string, want, src []byte, f func(dst, src []byte)) {
	r.check(name, want, [][]byte{src}, func(dst []byte, sources [][]byte) { f(dst, sources[0]) })
}

// checkInverses holds that f turns plain into shuffled, and that undo turns it back.
func (r *rig) checkInverses(plain, shuffled []byte, size int, f, undo func(dst, src []byte, size int)) {
	name := fmt.Sprintf("%d bytes of size %d", len(plain), size)
	r.checkOne("shuffling "+name, shuffled, plain, func(dst, src []byte) { f(dst, src, size) })
	r.checkOne("restoring "+name, plain, shuffled, func(dst, src []byte) { undo(dst, src, size) })
}
