// Package httpstore reads a store from a web server. Package remote has the options and the rules
// for absent objects, retries, redirects and secrets.
//
// HTTP has no listings, so a group needs consolidated metadata to name its members. A server that
// ignores ranges works, but sends whole shards. A web page in place of data is an error that shows
// the URL.
//
// An object's version is its ETag, or else its time of last change once that second is over. With
// neither, nothing shows that two answers are of one version. So a read that needs more than the
// first answer fetches the whole object in one, into a temporary file if it is over 1 MiB.
//
// The package imports package remote and the shared objectstore, and no cloud SDK.
package httpstore

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/objectstore"
	"github.com/gozarr/zarr/store/remote"
)

// Open returns the store whose keys are the paths below baseURL, and makes no
// request. The URL's query and password go with every request and into no
// message. HTTP has no listings, so the store is not a [store.Lister].
func Open(_ context.Context, baseURL string, opts ...remote.Option) (store.Store, error) {
	base, err := url.Parse(baseURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("not a valid http or https URL") // its text may hold a secret
	}
	settings := objectstore.Apply(opts)
	if err := objectstore.CheckHeader(settings.Header); err != nil {
		return nil, fmt.Errorf("configure HTTP: %w", err)
	}
	s := &server{
		client: settings.WebClient(base.Query()), user: base.User, header: settings.Header,
		root: base.Scheme + "://" + base.Host + strings.TrimSuffix(base.EscapedPath(), "/") + "/",
	}
	if base.RawQuery != "" {
		s.query = "?" + base.RawQuery
	}
	return objectstore.NewReader(s, settings), nil
}

type server struct {
	client      objectstore.Doer
	root, query string
	user        *url.Userinfo
	header      http.Header
}

// URL escapes a plus sign too, which some servers would take for a space.
func (s *server) URL(name string) string {
	return s.root + strings.ReplaceAll(strings.ReplaceAll(url.PathEscape(name), "%2F", "/"), "+", "%2B")
}

func (s *server) Get(ctx context.Context, name string, r store.Range) (objectstore.Reply, error) {
	reply, err := objectstore.GetDecoded(ctx, s.getEncoded, name, r)
	if err != nil {
		return objectstore.Reply{}, err
	}
	if err := refuseWebPage(&reply, name); err != nil {
		_ = reply.Body.Close()
		return objectstore.Reply{}, err
	}
	return reply, nil
}

func (s *server) getEncoded(ctx context.Context, name string, r store.Range) (objectstore.Reply, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL(name)+s.query, nil)
	if err != nil {
		return objectstore.Reply{}, errors.Unwrap(err) // the wrapper shows the query
	}
	if s.user != nil {
		password, _ := s.user.Password()
		req.SetBasicAuth(s.user.Username(), password)
	}
	if objectstore.IsVolatile(name) {
		req.Header.Set("Cache-Control", "no-cache")
	}
	maps.Copy(req.Header, s.header)
	if host := s.header.Get("Host"); host != "" {
		req.Host = host // net/http ignores the header
	}
	resp, err := objectstore.Get(s.client, req, r)
	if err != nil {
		return objectstore.Reply{}, err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return objectstore.ReplyOf(resp, versionOf(resp.Header))
	}
	defer resp.Body.Close()
	refusal, _, err := objectstore.ReadRefusal(resp)
	if err != nil {
		return objectstore.Reply{}, err
	}
	return objectstore.Reply{}, refusal
}

// versionOf falls back on the time of the last change, but only once that second
// is over: until then another change could get the same time.
func versionOf(header http.Header) store.Version {
	if tag := header.Get("ETag"); tag != "" {
		return store.Version(strings.TrimPrefix(tag, "W/"))
	}
	changed, changedErr := http.ParseTime(header.Get("Last-Modified"))
	now, nowErr := http.ParseTime(header.Get("Date"))
	if changedErr != nil || nowErr != nil || !now.After(changed) {
		return ""
	}
	return store.Version(header.Get("Last-Modified"))
}

type body struct {
	io.Reader
	io.Closer
}

// refuseWebPage catches a server that answers every path with a page.
func refuseWebPage(reply *objectstore.Reply, name string) error {
	isDocument := objectstore.IsDocument(name)
	if !isDocument && (!strings.HasPrefix(reply.ContentType, "text/html") || strings.HasSuffix(name, ".html")) {
		return nil
	}
	const sniffed = 512
	buffered := bufio.NewReaderSize(reply.Body, sniffed)
	reply.Body = body{buffered, reply.Body}
	start, err := buffered.Peek(sniffed)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	start = bytes.ToLower(bytes.TrimLeft(start, "\ufeff \t\r\n"))
	if bytes.HasPrefix(start, []byte("<!doctype html")) || bytes.HasPrefix(start, []byte("<html")) ||
		(isDocument && reply.ContentRange == "" && bytes.HasPrefix(start, []byte("<"))) {
		return objectstore.ErrWebPage
	}
	return nil
}
