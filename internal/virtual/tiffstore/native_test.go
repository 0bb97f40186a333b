//go:build native

package tiffstore_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/codec"
	_ "github.com/gozarr/zarr/codec/native"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
)

func needLibraries(t testing.TB) {
	for _, name := range []string{"tiff_lerc", "imagecodecs_jpeg2k", "imagecodecs_jpegxl"} {
		if err := registry.Lookup(name, 3).Load(); err != nil {
			testenv.Missing(t, err.Error())
		}
	}
}

func expectedNative(t testing.TB) (files map[string][]series) {
	needLibraries(t)
	if err := json.Unmarshal(sample("native/expected.json"), &files); err != nil {
		t.Fatal(err)
	}
	return files
}

func TestNativeSeriesAreThoseOfTifffileAndGDAL(t *testing.T) {
	for name, want := range expectedNative(t) {
		got, err := readAll(t, sample("native/"+name))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestACutNativeFileFailsOrReadsTheSame(t *testing.T) {
	for name, want := range expectedNative(t) {
		data := sample("native/" + name)
		for n := len(data) - 1; n > 8; n -= 1 + len(data)/10 {
			got, err := readAll(t, data[:n])
			if err == nil && !cmp.Equal(got, want) || err != nil && !errors.Is(err, errs.ErrDamaged) {
				t.Errorf("%s cut to %d bytes gives %v, %v", name, n, got, err)
			}
		}
	}
}

func TestMaskedIntegersNeedANodata(t *testing.T) {
	needLibraries(t)
	_, err := readAll(t, sample("native/refused-lerc-mask.tif"))
	if !errors.Is(err, codec.ErrUnsupported) || !strings.Contains(err.Error(), "no-data") {
		t.Errorf("got %v", err)
	}
}

func TestAperioColorsAreNamed(t *testing.T) {
	needLibraries(t)
	for name, wantNotes := range map[string]int{"jpeg2000-aperio.tif": 0, "jpeg2000-not-subsampled.tif": 1} {
		st := must.Get(open(t, sample("native/"+name)))
		photometric := must.Get(zarr.Open(t.Context(), st, "0")).Attrs()["photometric"]
		if notes := must.Get(st.Omissions(t.Context(), "0", false)); photometric != "rgb" || len(notes) != wantNotes {
			t.Errorf("%s is %v, with the notes %v", name, photometric, notes)
		}
	}
}

func FuzzOpenNative(f *testing.F) {
	for name := range expectedNative(f) {
		f.Add(sample("native/" + name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = readAll(t, data) // it must not panic or hang
	})
}
