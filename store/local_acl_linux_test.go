package store

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestReplacedFilesKeepTheirACL(t *testing.T) {
	// user::rw-, user:1234:r--, group::---, mask::r--, other::r--
	const acl = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x04\x00\xd2\x04\x00\x00" +
		"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x04\x00\xff\xff\xff\xff" + "\x20\x00\x04\x00\xff\xff\xff\xff"
	for name, put := range map[string]putFunc{"Put": (*LocalStore).Put, "Stage": putStaged} {
		l := Local(t.TempDir(), NoSync())
		check(t, put(l, t.Context(), "listed", nil, Condition{}), put(l, t.Context(), "plain", nil, Condition{}))
		if err := unix.Setxattr(l.at("listed").String(), aclAttribute, []byte(acl), 0); err != nil {
			t.Skip(err)
		}
		for _, key := range []string{"listed", "plain"} {
			want := acl
			if key == "plain" {
				want = ""
				check(t, unix.Setxattr(l.root, "system.posix_acl_default", []byte(acl), 0))
			}
			check(t, put(l, t.Context(), key, nil, Condition{}))
			if got, err := l.files.readACL(l.at(key)); got != want || err != nil {
				t.Errorf("%s of %s: got %q (error %v), want %q", name, key, got, err, want)
			}
		}
	}
}
