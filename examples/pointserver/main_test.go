package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestQueries(t *testing.T) {
	s, err := newServer(t.Context(), "../../testdata/weather.zarr")
	if err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string]struct {
		status int
		body   string
	}{
		"/t2m?lat=2&lon=1":  {http.StatusOK, "[305,304.75,304.25,"},
		"/t2m?lat=2":        {http.StatusBadRequest, "lon must be a number"},
		"/time?lat=2&lon=1": {http.StatusBadRequest, "no single axis is named"},
		"/rain?lat=2&lon=1": {http.StatusNotFound, "not found"},
	} {
		answer := httptest.NewRecorder()
		s.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, query, nil))
		if answer.Code != want.status || !strings.Contains(answer.Body.String(), want.body) {
			t.Errorf("%s: %d %s", query, answer.Code, answer.Body)
		}
	}
}
