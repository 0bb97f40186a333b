package objectstore

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// socketCount finds the most sockets that were open at once.
type socketCount struct {
	mu         sync.Mutex
	open, most int
}

func (s *socketCount) add(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open += n
	s.most = max(s.most, s.open)
}

// client returns a client with a transport of its own, whose dials are slower than its requests.
func (s *socketCount) client(t *testing.T, c *connections) Doer {
	transport := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		s.add(1)
		time.Sleep(20 * time.Millisecond)
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			s.add(-1)
			return nil, err
		}
		return &countedConn{conn, sync.OnceFunc(func() { s.add(-1) })}, nil
	}}
	Tune(transport)
	c.bound(transport)
	t.Cleanup(transport.CloseIdleConnections)
	return watcher{&http.Client{Transport: transport}, stallLimit, c}
}

func serveBytes(t *testing.T, n int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, n)) }))
	t.Cleanup(server.Close)
	return server.URL
}

func ask(ctx context.Context, client Doer, url string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

func TestConnectionsToManyHostsStayWithinTheLimit(t *testing.T) {
	const limit = 8
	c := newConnections(limit)
	var count socketCount
	clients := []Doer{count.client(t, c), count.client(t, c)}
	for host := range 4 {
		url := serveBytes(t, 10)
		var all sync.WaitGroup
		for range 200 {
			all.Go(func() {
				body, err := ask(t.Context(), clients[host%2], url)
				if err != nil {
					t.Error(err)
					return
				}
				_ = body.Close()
			})
		}
		all.Wait()
	}
	count.mu.Lock()
	defer count.mu.Unlock()
	if count.most > limit {
		t.Errorf("%d sockets were open at once", count.most)
	}
}

func TestAnUnreadAnswerMakesRoomForARequest(t *testing.T) {
	client := new(socketCount).client(t, newConnections(2))
	url := serveBytes(t, 1<<20)
	unread, err := ask(t.Context(), client, url)
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	next, err := ask(t.Context(), client, url)
	if err != nil {
		t.Fatal(err)
	}
	defer next.Close()
	_, err = io.ReadAll(unread)
	if allowed, _ := attemptsFor(err); allowed != attempts {
		t.Errorf("the answer that made room ends with %v, which is not worth a retry", err)
	}
}
