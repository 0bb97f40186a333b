package httpstore_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"testing/fstest"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/httpstore"
)

func Example() {
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{"run.zarr/c/0": {Data: []byte("data, index")}}))
	defer server.Close()

	ctx := context.Background()
	st, err := httpstore.Open(ctx, server.URL+"/run.zarr")
	if err != nil {
		log.Fatal(err)
	}
	obj, err := st.Open(ctx, "c/0", store.Range{Offset: -5})
	if err != nil {
		log.Fatal(err)
	}
	defer obj.Close()
	end := make([]byte, 5)
	err = obj.ReadAt(ctx, end, obj.Size()-5) // this came with the answer to Open
	fmt.Println(string(end), err)
	// Output: index <nil>
}
