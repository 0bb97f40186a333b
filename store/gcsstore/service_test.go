package gcsstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"testing"

	"cloud.google.com/go/auth"

	"github.com/gozarr/zarr/internal/objectstore"
	"github.com/gozarr/zarr/store"
)

type fixedToken struct{ err error }

func (f fixedToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: "static"}, f.err
}

// TestTokens covers what the emulator, which takes no credentials, cannot.
func TestTokens(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer static" || r.Header.Get("X-Goog-User-Project") != "payer" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "value")
	}))
	defer server.Close()
	open := func(tokens auth.TokenProvider) error {
		settings := objectstore.Apply[func(*objectstore.Settings)](nil)
		s := &service{client: settings.Client(), endpoint: server.URL, bucket: "b", tokens: tokens, quotaProject: "payer"}
		_, err := objectstore.NewReader(s, settings).Open(t.Context(), "k", store.Range{})
		return err
	}
	if err := open(fixedToken{}); err != nil {
		t.Error(err)
	}
	if err := open(fixedToken{fs.ErrNotExist}); !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with the file of credentials missing: %v", err)
	}
}
