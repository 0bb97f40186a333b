package shmstore

import (
	"bytes"
	"errors"
	"strconv"
	"syscall"
	"testing"

	"github.com/gozarr/zarr/internal/testing/must"
)

// A limit on the size of files stands for a full /dev/shm.
func TestAFullStore(t *testing.T) {
	s, value := create(t), bytes.Repeat([]byte{7}, 3*smallValue)
	var limit syscall.Rlimit
	must.ErrorIs(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit), nil)
	must.ErrorIs(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}), nil)
	defer func() { must.ErrorIs(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit), nil) }()

	keys := 0
	for _, size := range []int{len(value), 100, 0} {
		var err error
		for ; err == nil; keys++ {
			err = s.Put(t.Context(), strconv.Itoa(keys), value[:size], always)
		}
		must.ErrorIs(t, err, syscall.EFBIG)
	}
	must.ErrorIs(t, s.Put(t.Context(), "0", make([]byte, len(value)), always), syscall.EFBIG)
	if got, _, err := read(s, "0"); err != nil || !bytes.Equal(got, value) {
		t.Errorf("a full store gave %d bytes and error %v", len(got), err)
	}
	must.ErrorIs(t, errors.Join(s.Delete(t.Context(), "1", always), s.Delete(t.Context(), "2", always)), nil)
	must.ErrorIs(t, s.Put(t.Context(), "0", value, always), nil)
	audit(t, s)
}
