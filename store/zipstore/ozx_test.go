package zipstore_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/zipstore"
)

func TestAnOZXIsZip64AndNamesItsVersion(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	// The second round changes the archive of the first.
	for _, version := range []string{"0.5", "0.6"} {
		w, err := zipstore.Edit(ctx, store.Local(dir), "x.ozx")
		if err != nil {
			t.Fatal(err)
		}
		root := []byte(`{"attributes": {"ome": {"version": "` + version + `"}}}`)
		err = errors.Join(w.Put(ctx, "0/c/0", make([]byte, 9000), store.Condition{}), w.Put(ctx, "zarr.json", root, store.Condition{}), w.Commit(ctx), w.Close())
		if err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(filepath.Join(dir, "x.ozx"))
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			t.Fatal(err)
		}
		want := `{"ome":{"version":"` + version + `","zipFile":{"centralDirectory":{"jsonFirst":true}}}}`
		if got := string(bytes.ReplaceAll([]byte(archive.Comment), []byte(" "), nil)); got != want || archive.File[0].Name != "zarr.json" {
			t.Errorf("the comment is %s, and the first entry %s", got, archive.File[0].Name)
		}
		le, locator := binary.LittleEndian, data[len(data)-len(archive.Comment)-42:]
		if !bytes.HasPrefix(locator, []byte("PK\x06\x07")) {
			t.Fatal("there is no ZIP64 locator")
		}
		record := data[le.Uint64(locator[8:]):]
		if string(record[:4]) != "PK\x06\x06" || le.Uint64(record[32:]) != 2 || string(data[le.Uint64(record[48:]):][:4]) != "PK\x01\x02" {
			t.Errorf("the ZIP64 record is %x", record[:56])
		}
	}
}
