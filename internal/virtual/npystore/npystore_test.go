package npystore_test

import (
	"bytes"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/npyfile"
	"github.com/gozarr/zarr/internal/virtual/npystore"
	"github.com/gozarr/zarr/nd"
)

func TestAFieldThatIsAnArray(t *testing.T) {
	type record struct {
		M [2]uint8 `zarr:"m"`
	}
	dtype, err := nd.ParseDType("{m:uint8[2]}")
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if err := npyfile.WriteHeader(&file, npyfile.Header{DType: dtype, Shape: []int{2}}); err != nil {
		t.Fatal(err)
	}
	file.Write([]byte{1, 2, 3, 4})
	in, err := npystore.ReadNPY(t.Context(), &file, dtype, []int{2})
	if err != nil {
		t.Fatal(err)
	}
	a, err := zarr.Open(t.Context(), in, "")
	if err != nil {
		t.Fatal(err)
	}
	got, err := zarr.Read[record](t.Context(), a, nd.Select(nd.At(1)))
	if err != nil || got.Data[0].M != [2]uint8{3, 4} {
		t.Errorf("got %v, %v", got, err)
	}
}
