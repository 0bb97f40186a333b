package keypath_test

import (
	"cmp"
	"testing"

	"github.com/gozarr/zarr/internal/format/keypath"
)

func TestNumbersInNamesAreComparedAsNumbers(t *testing.T) {
	names := []string{"", "-1", "0", "02.nc", "2.nc", "10.nc", "99999999999999999999999", "a", "a2/z9", "a2/z10", "a10/z1", "ab"}
	for i, a := range names {
		for j, b := range names {
			if got := keypath.CompareNumbered(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%q against %q gives %d", a, b, got)
			}
		}
	}
}
