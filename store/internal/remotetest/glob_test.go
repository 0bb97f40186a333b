package remotetest

import (
	"slices"
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

func TestGlobInABucket(t *testing.T) {
	eachService(t, func(t *testing.T, s service) {
		folder := s.configure(t, s.endpoint(t))
		bucket := locate(t, folder+"/").Store.(store.Writer)
		for _, key := range []string{"2020/a.nc", "2021/b.nc", "2021/b.txt", "old/c.nc"} {
			must(t, bucket.Put(t.Context(), key, []byte("v"), always))
		}
		got, err := location.Glob(t.Context(), folder+"/202?/*.nc")
		must(t, err)
		if want := []string{folder + "/2020/a.nc", folder + "/2021/b.nc"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
