package hierarchy_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// layOut makes files, folders ("name/") and symbolic links ("name -> target") in a new folder.
func layOut(t *testing.T, entries ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		folder, file := filepath.Split(dir + "/" + name)
		err := os.MkdirAll(folder, 0o777)
		switch {
		case err != nil, file == "":
		case isLink:
			if err := os.Symlink(target, folder+file); err != nil {
				t.Skip(err)
			}
		default:
			err = os.WriteFile(folder+file, []byte(`{"zarr_format": 2}`), 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func namesBelow(t *testing.T, dir string) (names []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names[1:]
}

var linkedArchive = []string{
	"archive/.zgroup", "archive/a/.zarray", "archive/a/0/0", "archive/empty/", "archive/photos/cat.jpg",
	"archive/g/.zgroup", "archive/g/b/.zarray",
}

func TestRemoveTakesLinksAndNotWhatTheyLeadTo(t *testing.T) {
	dir := layOut(t, append([]string{
		"view/.zgroup", "view/member -> ../archive/a", "view/broken -> nowhere", "view/loop -> loop",
		"view/photos -> ../archive/photos",
		"view/x/.zarray -> ../../archive/a/.zarray", "view/x/0 -> ../../archive/a/0", "view/x/1 -> ../../archive/empty",
		"view/x/2/0 -> ../../../archive/a/0/0",
		"view/y/.zarray -> nowhere", "view/y/0.0",
		"view/z/.zarray", "view/z/0/0.__lock", "view/z/1/0.3.__lock.__lock",
	}, linkedArchive...)...)
	before := namesBelow(t, dir+"/archive")
	if err := hierarchy.Remove(t.Context(), store.Local(dir, store.NoSync()), "view", nil, nil); err != nil {
		t.Fatal(err)
	}
	if after := namesBelow(t, dir+"/archive"); !slices.Equal(after, before) {
		t.Errorf("the archive has %q, and had %q", after, before)
	}
	if left := namesBelow(t, dir+"/view"); !slices.Equal(left, []string{"photos"}) {
		t.Errorf("%q is left", left)
	}
}

func TestRemoveRefusesANodeBehindALink(t *testing.T) {
	dir := layOut(t, append([]string{"view/.zgroup", "view/g -> ../archive/g", "alias -> archive"}, linkedArchive...)...)
	before := namesBelow(t, dir)
	for _, c := range []struct{ root, node, target string }{
		{"", "view/g", "../archive/g"}, {"view", "g/b", "../archive/g"}, {"alias", "", "archive"}, {"alias/", "", "archive"},
	} {
		err := hierarchy.Remove(t.Context(), store.Local(dir+"/"+c.root), c.node, nil, nil)
		if err == nil || !strings.Contains(err.Error(), `link to "`+c.target) || !slices.Equal(namesBelow(t, dir), before) {
			t.Errorf("%+v: got error %v, and %q is left", c, err, namesBelow(t, dir))
		}
	}
	// A link above the hierarchy is only the way to it.
	if err := hierarchy.Remove(t.Context(), store.Local(dir+"/alias"), "a", nil, nil); err != nil || slices.Contains(namesBelow(t, dir), "archive/a") {
		t.Errorf("got error %v, and %q is left", err, namesBelow(t, dir))
	}
}
