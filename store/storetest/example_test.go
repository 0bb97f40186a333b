package storetest_test

import (
	"testing"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/storetest"
)

func testMyStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Writer { return store.Local(t.TempDir(), store.NoSync()) })
}

func ExampleRun() {
	_ = testMyStore // name it TestMyStore, and go test runs it
}
