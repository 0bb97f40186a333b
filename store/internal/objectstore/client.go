package objectstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

const (
	stallLimit = 30 * time.Second
	// drainLimit is the most unwanted bytes worth reading to keep a connection.
	drainLimit = 64 << 10
	drainTime  = 50 * time.Millisecond
)

// Doer sends HTTP requests. It is what both vendors' SDKs take as a transport.
type Doer interface {
	Do(*http.Request) (*http.Response, error)
}

// Tune fits a transport to many parallel requests for stored bytes.
func Tune(t *http.Transport) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 0, 4*requestsInFlight
	t.DisableCompression = true // a range must count stored bytes
	t.WriteBufferSize = 32 << 10
	// Requests share an HTTP/2 connection, so a dead one must be noticed.
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: stallLimit / 2}
}

// sharedTransport lets stores on one host share connections.
var sharedTransport = sync.OnceValue(func() *http.Transport {
	transport := &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		DialContext:       (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		ForceAttemptHTTP2: true,
		IdleConnTimeout:   time.Minute,
	}
	Tune(transport)
	processConnections().bound(transport)
	return transport
})

// Client returns the client for a bucket's requests. It gives up on one that
// stalls, and takes no credentials to another origin. Its failures are marked as
// worth a retry, and show no URL, whose query may be a secret.
func (s *Settings) Client() Doer {
	return s.client(sharedTransport(), redirects{header: s.BucketHeader})
}

// ClientOver is [Settings.Client] with a transport of the service's own, which it takes over.
func (s *Settings) ClientOver(transport *http.Transport) Doer {
	processConnections().bound(transport)
	return s.client(transport, redirects{header: s.BucketHeader})
}

// WebClient is [Settings.Client] for requests that carry s.Header and a query of the user's.
func (s *Settings) WebClient(query url.Values) Doer {
	return s.client(sharedTransport(), redirects{header: s.Header, query: query})
}

func (s *Settings) client(transport *http.Transport, rule redirects) Doer {
	if s.HTTPClient != nil {
		return watcher{adopt(s.HTTPClient, transport, rule), s.Stall, processConnections()}
	}
	return watcher{&http.Client{Transport: transport, CheckRedirect: rule.check}, s.Stall, processConnections()}
}

type watcher struct {
	client      Doer
	stall       time.Duration
	connections *connections
}

func (w watcher) Do(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	if err := w.connections.admit(ctx); err != nil {
		cancel()
		if req.Body != nil {
			_ = req.Body.Close() // as an http.Client does when it fails
		}
		return nil, &linkError{err}
	}
	dog := &watchdog{stall: w.stall, cancel: cancel}
	dog.timer = time.AfterFunc(w.stall, func() {
		dog.stalled.Store(true)
		cancel()
	})
	req = req.WithContext(ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = sentBody{req.Body, dog}
	}
	resp, err := w.client.Do(req)
	dog.answered.Store(true)
	dog.timer.Stop()
	if err != nil {
		cancel()
		if e, ok := errors.AsType[*url.Error](err); ok {
			err = e.Err
		}
		return nil, dog.explain(err)
	}
	body := &receivedBody{body: resp.Body, dog: dog, left: resp.ContentLength}
	w.connections.yieldIfUnread(ctx, body)
	resp.Body = body
	return resp, nil
}

// watchdog cancels a request when no byte moves for too long.
type watchdog struct {
	timer                      *time.Timer
	stall                      time.Duration
	cancel                     context.CancelFunc
	answered, stalled, yielded atomic.Bool
}

func (d *watchdog) explain(err error) error {
	switch {
	case d.stalled.Load():
		err = fmt.Errorf("the connection stalled for %v", d.stall)
	case d.yielded.Load():
		err = errors.New("the connection was needed for another request")
	}
	return &linkError{err}
}

type sentBody struct {
	io.ReadCloser
	dog *watchdog
}

func (b sentBody) Read(p []byte) (int, error) {
	if !b.dog.answered.Load() {
		b.dog.timer.Reset(b.dog.stall)
	}
	return b.ReadCloser.Read(p)
}

// receivedBody is timed only during a read, so its reader may take its time.
type receivedBody struct {
	body io.ReadCloser
	dog  *watchdog
	left int64 // negative if not known
	// steps counts the starts and ends of reads, and so is odd during one.
	steps atomic.Int64
}

func (b *receivedBody) Read(p []byte) (int, error) {
	b.dog.timer.Reset(b.dog.stall)
	b.steps.Add(1)
	n, err := b.body.Read(p)
	b.steps.Add(1)
	b.dog.timer.Stop()
	b.left -= int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.dog.explain(err)
	}
	return n, err
}

// Close reads a short remainder, which is cheaper than a new connection.
func (b *receivedBody) Close() error {
	if b.left != 0 && b.left <= drainLimit {
		b.dog.timer.Reset(drainTime)
		_, _ = io.CopyN(io.Discard, b.body, drainLimit) // failing costs only the connection
	}
	b.dog.timer.Stop()
	defer b.dog.cancel()
	return b.body.Close()
}
