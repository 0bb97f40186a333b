package objectstore

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gozarr/zarr/internal/format/httpheader"
)

// adopt returns the user's client under the store's rule for redirects. It gets transport if it has none.
func adopt(own *http.Client, transport *http.Transport, rule redirects) Doer {
	client := *own
	rule.own = new(*own)
	if client.Transport == nil {
		client.Transport = transport
	}
	client.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		// The user's check comes first, since it may add headers.
		if check := rule.own.CheckRedirect; check != nil {
			switch err := check(req, via); {
			case errors.Is(err, http.ErrUseLastResponse):
				return http.ErrUseLastResponse
			case err != nil:
				return fmt.Errorf("%w: %w", errRedirect, err)
			}
		}
		return rule.check(req, via)
	}
	return uncompressed{&client}
}

// uncompressed keeps a transport from asking for gzip and undoing it unseen, since a range must count stored bytes.
type uncompressed struct{ client *http.Client }

func (c uncompressed) Do(req *http.Request) (*http.Response, error) {
	if req.Header.Get("Accept-Encoding") == "" {
		req = req.Clone(req.Context())
		req.Header.Set("Accept-Encoding", "identity")
	}
	return c.client.Do(req)
}

// HasOwnRoundTripper reports whether a client, which may be nil, sends its requests through code that could add credentials.
func HasOwnRoundTripper(client *http.Client) bool {
	if client == nil || client.Transport == nil {
		return false
	}
	_, isPlain := client.Transport.(*http.Transport)
	return !isPlain
}

// CheckHeader refuses headers that the user may not add. Its error shows no value.
func CheckHeader(header http.Header) error {
	for name, values := range header {
		if err := httpheader.Check(name, strings.Join(values, ", ")); err != nil {
			return err
		}
	}
	return nil
}

// reservedHeaders are how the names begin of the headers on which the signing, the conditions and the contents of a write depend.
var reservedHeaders = []string{"Authorization", "Host", "Content-", "If-", "X-Goog-If-", "X-Amz-Copy-Source"}

// CheckBucketHeader is CheckHeader for the requests to a bucket.
func CheckBucketHeader(header http.Header) error {
	if err := CheckHeader(header); err != nil {
		return err
	}
	for name := range header {
		for _, reserved := range reservedHeaders {
			if strings.HasPrefix(name, reserved) {
				return fmt.Errorf("the header %s is the store's own to set", name)
			}
		}
	}
	return nil
}
