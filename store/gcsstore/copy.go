package gcsstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/objectstore"
)

func (s *service) Reaches(from objectstore.Service) bool {
	other, ok := from.(*service)
	return ok && other.endpoint == s.endpoint
}

// Copy rewrites an object. Between locations or storage classes that takes
// several requests, each of which continues the one before.
func (s *service) Copy(ctx context.Context, w objectstore.Write, from objectstore.Service, name string, version store.Version) error {
	metadata, err := encodeResource(w, nil)
	if err != nil {
		return err
	}
	path := "/storage/v1" + from.(*service).path(name) + "/rewriteTo" + s.path(w.Name)
	query := url.Values{"ifSourceGenerationMatch": {string(version)}}
	for copied := int64(-1); ; {
		req, err := s.request(ctx, http.MethodPost, s.addressOf(path, query), bytes.NewReader(metadata))
		if err != nil {
			return err
		}
		req.Header.Set("Content-Type", "application/json")
		var answer struct {
			Done   bool        `json:"done"`
			Token  string      `json:"rewriteToken"`
			Copied json.Number `json:"totalBytesRewritten"`
		}
		if _, err := s.do(req, &answer); err != nil || answer.Done {
			return err
		}
		total, err := answer.Copied.Int64()
		if err != nil || total <= copied || answer.Token == "" {
			return errors.New("the service makes no progress with the copy")
		}
		copied = total
		query.Set("rewriteToken", answer.Token)
	}
}
