package store

import (
	"errors"
	"testing"
)

func TestAVersionIsTheSameOnEveryClient(t *testing.T) {
	here := fileInfo{id: fileID{device: 1, inode: 7}, size: 3, modified: 99}
	there, replaced := here, here
	there.id.device = 2
	replaced.id.inode = 8
	if here.version() != there.version() || here.version() == replaced.version() {
		t.Errorf("the versions are %s here, %s there and %s once replaced", here.version(), there.version(), replaced.version())
	}
}

func TestAListingGivesVersions(t *testing.T) {
	for _, s := range []interface {
		Writer
		Lister
	}{Memory(), Local(t.TempDir())} {
		check(t, s.Put(t.Context(), "a/b", []byte("x"), Condition{}))
		for entry, err := range s.List(t.Context(), "", true) {
			check(t, err, s.Delete(t.Context(), entry.Key, Condition{IfVersion: entry.Version}))
			if entry.Version == "" {
				t.Errorf("%T lists no version", s)
			}
		}
	}
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}
