package remote_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/httpstore"
	"github.com/gozarr/zarr/store/remote"
)

func Example() {
	st, err := httpstore.Open(context.Background(), "https://example.org/run.zarr", remote.Cache(256<<20), remote.ForbiddenIsAbsent())
	fmt.Println(store.TraitsOf(st).Remote, err)
	// Output: true <nil>
}

func ExampleClient() {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("X-Tenant"))
	}))
	defer server.Close()

	ctx := context.Background()
	client := server.Client() // it trusts the server's certificate
	st, _ := httpstore.Open(ctx, server.URL, remote.Client(client), remote.Header("X-Tenant", "blue"))
	object, err := st.Open(ctx, "key", store.Range{})
	if err != nil {
		log.Fatal(err)
	}
	defer object.Close()
	fmt.Println(object.Size())
	// Output: 4
}
