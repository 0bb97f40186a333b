package scratch_test

import (
	"errors"
	"io"
	"os"
	"runtime"
	"testing"

	"github.com/gozarr/zarr/internal/blocks/scratch"
	"github.com/gozarr/zarr/store"
)

func TestObjectsThatAreWrittenInTurnsReadBack(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	st := scratch.New(dir)
	defer st.Close()
	want := map[string]string{"a": "0123456789", "b": "abcdefghij"}
	staged := map[string]store.Staged{}
	for key := range want {
		staged[key], _ = st.Stage(ctx, key)
	}
	for _, run := range [][2]int{{2, 5}, {5, 10}, {0, 2}} {
		for key, value := range want {
			if _, err := staged[key].WriteAt([]byte(value[run[0]:run[1]]), int64(run[0])); err != nil {
				t.Fatal(err)
			}
		}
	}
	for key, value := range want {
		if err := errors.Join(staged[key].Commit(ctx, store.Condition{}), staged[key].Close()); err != nil {
			t.Fatal(err)
		}
		object, err := st.Open(ctx, key, store.Range{})
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, 8)
		if err := object.ReadAt(ctx, got, 1); err != nil || string(got) != value[1:9] {
			t.Errorf("%s holds %q, %v", key, got, err)
		}
		if err := object.ReadAt(ctx, got, 3); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("a read past the end gave %v", err)
		}
	}
	if names, _ := os.ReadDir(dir); len(names) > 0 && runtime.GOOS != "windows" {
		t.Errorf("a kill would leave %v", names)
	}
}

func TestAbsentFolderIsNoRoom(t *testing.T) {
	st := scratch.New(t.TempDir() + "/absent")
	defer st.Close()
	if err := st.Put(t.Context(), "a", nil, store.Condition{}); !errors.Is(err, scratch.ErrNoRoom) {
		t.Fatal(err)
	}
}
