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

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/objectstore"
)

type fixedToken struct {
	value string
	err   error
}

func (f fixedToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: f.value}, f.err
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
		// The first credentials that are found have been revoked.
		providers := []auth.TokenProvider{fixedToken{value: "revoked"}, tokens}
		found, err := objectstore.NewRenewable(t.Context(), func(context.Context) (*auth.Credentials, error) {
			next := providers[0]
			providers = providers[1:]
			return auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: next}), nil
		})
		if err != nil {
			return err
		}
		s := &service{client: settings.Client(), endpoint: server.URL, bucket: "b", credentials: found, quotaProject: "payer"}
		_, err = objectstore.NewReader(s, settings).Open(t.Context(), "k", store.Range{})
		return err
	}
	if err := open(fixedToken{value: "static"}); err != nil {
		t.Error(err)
	}
	if err := open(fixedToken{err: fs.ErrNotExist}); !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with the file of credentials missing: %v", err)
	}
}
