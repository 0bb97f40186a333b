package storetest_test

import (
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/storetest"
)

func ExampleRun() {
	// In a file of tests, this is func TestMyStore(t *testing.T).
	_ = func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) store.Writer { return store.Local(t.TempDir()) })
	}
}
