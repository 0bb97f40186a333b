package npystore_test

import (
	"bytes"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/virtual/npystore"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/nd/npy"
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
	if err := npy.WriteHeader(&file, npy.Header{DType: dtype, Shape: []int{2}}); err != nil {
		t.Fatal(err)
	}
	file.Write([]byte{1, 2, 3, 4})
	a, err := npystore.Open(t.Context(), bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	got, err := zarr.Read[record](t.Context(), a, nd.Select(nd.At(1)))
	if err != nil || got.Data[0].M != [2]uint8{3, 4} {
		t.Errorf("got %v, %v", got, err)
	}
}
