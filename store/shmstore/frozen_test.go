package shmstore

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"testing"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testproc"
	"github.com/gozarr/zarr/shm"
)

// attachToImage attaches to a copy of the memory of a store, after change has edited it.
func attachToImage(t *testing.T, change func(image []byte)) (*Store, error) {
	image := must.Get(io.ReadAll(must.Get(gzip.NewReader(bytes.NewReader(must.Get(os.ReadFile("testdata/v1.shm.gz")))))))
	change(image)
	segment := must.Get(shm.Create(testproc.SharedName(t), len(image)))
	copy(must.Get(segment.Buffer().Bytes()), image)
	must.ErrorIs(t, segment.Close(), nil)
	return Attach(segment.Name())
}

// The sample is frozen, so that later releases are known to attach to what this one made.
func TestAttachesToVersion1(t *testing.T) {
	s := closeLater(t, must.Get(attachToImage(t, func([]byte) {})))
	audit(t, s)
	must.ErrorIs(t, s.Put(t.Context(), "new", []byte("later"), always), nil)
	for key, want := range map[string][]byte{
		"zarr.json": []byte("{}"), "c/0": []byte("replaced"), "c/1": bytes.Repeat([]byte("large"), 2000), "empty": {}, "new": []byte("later"),
	} {
		if got, _, err := read(s, key); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s holds %.20q: %v", key, got, err)
		}
	}
	_, _, err := read(s, "deleted")
	must.ErrorIs(t, err, os.ErrNotExist)
	audit(t, s)
}

func TestRefusesALaterVersion(t *testing.T) {
	_, err := attachToImage(t, func(image []byte) { image[atMagic+7] = 2 })
	must.ErrorIs(t, err, errs.ErrDamaged)
}
