package pipeline

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/syncbatch"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// oneFolder is a store that postpones the sync of its folder, as a local one does.
type oneFolder struct {
	store.Writer
	unsynced atomic.Int32
	syncs    int
	failure  error
}

func (*oneFolder) Traits() store.Traits { return store.Traits{Folder: "/", Writes: 4} }

func (s *oneFolder) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	if err := s.Writer.Put(ctx, key, value, cond); err != nil {
		return err
	}
	s.unsynced.Add(1)
	return syncbatch.Of(ctx, s).Add("/", s.sync, func() {})
}

func (s *oneFolder) sync() error {
	s.unsynced.Store(0)
	s.syncs++
	return s.failure
}

func TestAWriteSyncsItsFolderOnceAtTheEnd(t *testing.T) {
	for _, failure := range []error{nil, errors.New("the disk failed")} {
		st := &oneFolder{Writer: store.Memory(), failure: failure}
		p := must.Get(New(st, "", layoutOf(metadata.Spec{Shape: []int{5}, Chunks: []int{2}, DType: nd.Uint8}), usual))
		err := p.Write(t.Context(), p.resolve(all), must.Get(nd.ViewOf([]uint8{1, 2, 3, 4, 5}, 5)), true)
		if !errors.Is(err, failure) || st.syncs != 1 || st.unsynced.Load() != 0 {
			t.Errorf("%d syncs left %d objects unsynced; got %v, want %v", st.syncs, st.unsynced.Load(), err, failure)
		}
	}
}
