package server_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/server"
	"github.com/gozarr/zarr/store"
)

func Example() {
	ctx, mux := context.Background(), http.NewServeMux()
	weather, err := zarr.OpenGroup(ctx, store.Local("../testdata/weather.zarr"), "")
	if err != nil {
		log.Fatal(err)
	}
	handler, err := server.New(ctx, weather, server.CORS("https://viewer.example"))
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/weather/", http.StripPrefix("/weather", handler))

	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/weather/t2m/zarr.json", nil))
	fmt.Println(answer.Code, answer.Header().Get("Content-Type"))
	// Output: 200 application/json
}
