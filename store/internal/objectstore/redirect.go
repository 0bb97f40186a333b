package objectstore

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const mostRedirects = 10

var errRedirect = errors.New("a redirect was not followed")

// publicHeaders are all that go to another origin. They say which bytes are
// wanted, and nothing of who asks.
var publicHeaders = []string{"Accept", "Accept-Encoding", "Cache-Control", "Range", "User-Agent", "X-Ms-Range", "X-Ms-Version"}

// redirects decides what follows a redirect. net/http's own rule looks only at
// the host's name, and knows only a few headers.
type redirects struct {
	// header and query are the user's, and stay with the origin that they were given for.
	header http.Header
	query  url.Values
	// own is the user's client, or nil.
	own *http.Client
}

// check is an [http.Client]'s CheckRedirect.
func (p redirects) check(req *http.Request, via []*http.Request) error {
	first := via[0]
	req.Header.Del("Referer") // it would show the query
	home := originOf(first.URL)
	away := func(hop *http.Request) bool { return originOf(hop.URL) != home }
	switch {
	case len(via) >= mostRedirects:
		return fmt.Errorf("%w: there were too many", errRedirect)
	case req.Method != first.Method:
		// net/http turns a write into a GET, whose success would pass for the write's.
		return http.ErrUseLastResponse
	case req.Response.Header.Get("X-Amz-Bucket-Region") != "" && first.Header.Get("X-Amz-Date") != "":
		return http.ErrUseLastResponse // the request must be signed anew for that region
	case !away(req) && !slices.ContainsFunc(via, away):
		return nil
	case req.Method != http.MethodGet && req.Method != http.MethodHead:
		return http.ErrUseLastResponse // a write would lose its conditions
	case p.passesQueryOn(first.URL, req.URL):
		return fmt.Errorf("%w: it would take the URL's query to %s; if that server may have it, use its address", errRedirect, originOf(req.URL))
	case away(req) && p.addsCredentials(first.URL, req.URL):
		return fmt.Errorf("%w: the HTTP client's own transport or cookies could take credentials to %s; "+
			"use that address, or a client with a plain http.Transport and no cookie jar", errRedirect, originOf(req.URL))
	}
	for name := range req.Header {
		canonical := http.CanonicalHeaderKey(name) // the SDKs keep some names in lower case
		if !slices.Contains(publicHeaders, canonical) || p.header[canonical] != nil {
			delete(req.Header, name)
		}
	}
	return nil
}

// addsCredentials reports whether the user's client may add credentials to a
// request for another origin, once its headers have been checked.
func (p redirects) addsCredentials(from, to *url.URL) bool {
	// A jar keeps hosts apart, but not their ports.
	return HasOwnRoundTripper(p.own) || p.own != nil && p.own.Jar != nil && strings.EqualFold(from.Hostname(), to.Hostname())
}

// passesQueryOn reports whether a redirect repeats the user's query, or the
// signature of an Azure token, to another server. Leaving the query out instead
// could select other data. A step up to TLS on the same host is no other server.
func (p redirects) passesQueryOn(from, to *url.URL) bool {
	if from.Scheme == "http" && to.Scheme == "https" && strings.EqualFold(from.Host, to.Host) {
		return false
	}
	query := to.Query()
	if signature := from.Query().Get("sig"); signature != "" && query.Get("sig") == signature {
		return true
	}
	for name, values := range p.query {
		if !slices.Equal(query[name], values) {
			return false
		}
	}
	return len(p.query) > 0
}

// originOf returns a URL's scheme, host and port, in one spelling.
func originOf(u *url.URL) string {
	usual := "80"
	if u.Scheme == "https" {
		usual = "443"
	}
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), usual))
}

// lostCredentials reports whether resp answers a request from which a redirect took the credentials.
func lostCredentials(resp *http.Response) bool {
	if resp.Request == nil {
		return false
	}
	first := resp.Request
	for first.Response != nil && first.Response.Request != nil {
		first = first.Response.Request
	}
	return first.Header.Get("Authorization") != "" && resp.Request.Header.Get("Authorization") == ""
}
