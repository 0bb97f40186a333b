package sweep

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gozarr/zarr/store"
)

// mostHeld bounds the files that all arrays together keep open between calls.
const mostHeld = 256

var heldCount atomic.Int64

// heldFile is a local file that stays open, because one stat then tells whether it
// has been replaced. Its methods take nil for a file that is not held.
type heldFile struct {
	object interface{ IsCurrent() bool }
	close  func()
}

// holdOrClose takes over an object, and returns nil if it has closed it. A file
// that nobody releases is closed when it is collected.
func holdOrClose(object store.Object) *heldFile {
	release := sync.OnceFunc(func() {
		object.Close()
		heldCount.Add(-1)
	})
	local, ok := object.(interface{ IsCurrent() bool })
	if heldCount.Add(1) > mostHeld || !ok || !local.IsCurrent() {
		release()
		return nil
	}
	f := &heldFile{local, release}
	runtime.AddCleanup(f, func(release func()) { release() }, release)
	return f
}

func (f *heldFile) isCurrent() bool { return f != nil && f.object.IsCurrent() }

func (f *heldFile) release() {
	if f != nil {
		f.close()
	}
}
