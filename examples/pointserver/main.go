// Command pointserver answers point queries from a gridded dataset:
//
//	go run ./examples/pointserver testdata/weather.zarr
//	curl 'http://127.0.0.1:8080/t2m?lat=52.4&lon=4.9'
//
// The dataset may be a path or a URL. Its variables are float32, and its
// coordinates lat and lon are float64.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log"
	"math"
	"net/http"
	"os"
	"path"
	"strconv"
	"sync"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store/location"
)

type server struct {
	dataset     *location.Location
	coordinates map[string][]float64
	cache       *zarr.Cache
	arrays      sync.Map
}

func newServer(ctx context.Context, where string) (*server, error) {
	dataset, err := location.Open(ctx, where)
	if err != nil {
		return nil, err
	}
	s := &server{dataset: dataset, coordinates: map[string][]float64{}, cache: zarr.NewCache(256 << 20)}
	for _, name := range []string{"lat", "lon"} {
		a, err := s.array(ctx, name)
		if err != nil {
			return nil, err
		}
		values, err := zarr.Read[float64](ctx, a, nd.Select())
		if err != nil {
			return nil, err
		}
		s.coordinates[name] = values.Data
	}
	return s, nil
}

// array opens each variable once: an Array serves any number of requests at a time.
func (s *server) array(ctx context.Context, name string) (*zarr.Array, error) {
	name = path.Clean("/" + name)
	if a, ok := s.arrays.Load(name); ok {
		return a.(*zarr.Array), nil
	}
	a, err := zarr.Open(ctx, s.dataset.Store, path.Join(s.dataset.Path, name), zarr.Cached(s.cache))
	if err == nil {
		s.arrays.Store(name, a)
	}
	return a, err
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var point []nd.Index
	for name, axis := range s.coordinates {
		x, err := strconv.ParseFloat(r.FormValue(name), 64)
		if err != nil || math.IsNaN(x) {
			http.Error(w, name+" must be a number", http.StatusBadRequest)
			return
		}
		point = append(point, nd.At(nearest(axis, x)).On(name))
	}
	var series zarr.Values[float32]
	a, err := s.array(r.Context(), r.URL.Path)
	if err == nil {
		series, err = zarr.Read[float32](r.Context(), a, nd.Select(point...))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, zarr.ErrNodeType):
		http.NotFound(w, r)
	case errors.Is(err, nd.ErrType), errors.Is(err, nd.ErrSelection):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(withNulls(series.Data)); err != nil {
			log.Print(err)
		}
	}
}

func nearest(axis []float64, x float64) (best int) {
	for i := range axis {
		if math.Abs(axis[i]-x) < math.Abs(axis[best]-x) {
			best = i
		}
	}
	return best
}

// withNulls leaves out the missing values, which JSON has no number for.
func withNulls(values []float32) []*float32 {
	known := make([]*float32, len(values))
	for i, x := range values {
		if math.Abs(float64(x)) <= math.MaxFloat32 {
			known[i] = &values[i]
		}
	}
	return known
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: pointserver DATASET")
	}
	s, err := newServer(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", s))
}
