package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestQueries(t *testing.T) {
	// The second is packed NetCDF, whose axis "latitude" runs from north to south.
	const weather, packed = "../../testdata/weather.zarr", "../../cf/testdata/packed.nc"
	for _, c := range []struct {
		dataset, query string
		status         int
		body           string
	}{
		{weather, "/t2m?lat=2&lon=1", http.StatusOK, "[305,304.75,304.25,"},
		{weather, "/t2m?lat=2", http.StatusBadRequest, "lon must be a number"},
		{weather, "/time?lat=2&lon=1", http.StatusBadRequest, `no axis is named "lat"`},
		{weather, "/rain?lat=2&lon=1", http.StatusNotFound, "not found"},
		{packed, "/t2m?lat=51&lon=-40", http.StatusOK, "[274.29,null,284.69,null]"},
		{packed, "/t2m?lat=-51&lon=-40", http.StatusBadRequest, "from 40.1 to 60.1"},
		{packed, "/t2m?lat=51&lon=Inf", http.StatusBadRequest, "not a number"},
		{packed, "/?lat=51&lon=0", http.StatusNotFound, "not found"},
	} {
		s, err := newServer(t.Context(), c.dataset)
		if err != nil {
			t.Fatal(err)
		}
		answer := httptest.NewRecorder()
		s.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, c.query, nil))
		if answer.Code != c.status || !strings.Contains(answer.Body.String(), c.body) {
			t.Errorf("%s: %d %s", c.query, answer.Code, answer.Body)
		}
		s.dataset.Close()
	}
}
