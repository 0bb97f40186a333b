package shmstore

import (
	"bytes"
	"errors"
	"strconv"
	"syscall"
	"testing"
)

// A limit on the size of files stands for a full /dev/shm.
func TestAFullStore(t *testing.T) {
	s, value := create(t), bytes.Repeat([]byte{7}, 3*smallValue)
	var limit syscall.Rlimit
	wantError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit), nil)
	wantError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}), nil)
	defer func() { wantError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit), nil) }()

	keys := 0
	for _, size := range []int{len(value), 100, 0} {
		var err error
		for ; err == nil; keys++ {
			err = s.Put(t.Context(), strconv.Itoa(keys), value[:size], always)
		}
		wantError(t, err, syscall.EFBIG)
	}
	wantError(t, s.Put(t.Context(), "0", make([]byte, len(value)), always), syscall.EFBIG)
	if got, _, err := read(s, "0"); err != nil || !bytes.Equal(got, value) {
		t.Errorf("a full store gave %d bytes and error %v", len(got), err)
	}
	wantError(t, errors.Join(s.Delete(t.Context(), "1", always), s.Delete(t.Context(), "2", always)), nil)
	wantError(t, s.Put(t.Context(), "0", value, always), nil)
	audit(t, s)
}
