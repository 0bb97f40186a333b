package objectstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

const (
	attempts = 12
	// dialAttempts is lower, since a wrong address is likelier than an outage.
	dialAttempts = 5
	// expiredAttempts is lower still, since credentials that stay bad do not mend.
	expiredAttempts = 3

	firstPause = 50 * time.Millisecond
	// doublings bounds the pause, at 6.4 seconds.
	doublings = 7
	// longestWait bounds what a Retry-After header can ask for.
	longestWait = time.Minute
)

// retry calls attempt until it succeeds or fails for good. The pauses double,
// and are spread at random so that clients do not return all at once.
func (s *Settings) retry(ctx context.Context, attempt func() error) error {
	for n := 1; ; n++ {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return err
		}
		allowed, wait := attemptsFor(err)
		if allowed == 1 {
			return err
		}
		if n >= allowed {
			return fmt.Errorf("after %d attempts: %w", n, err)
		}
		pause := s.FirstPause << min(n-1, doublings)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(pause/2+rand.N(pause), min(wait, longestWait))):
		}
	}
}

// attemptsFor returns how many attempts err is worth, and the least pause.
func attemptsFor(err error) (allowed int, wait time.Duration) {
	if e, ok := errors.AsType[*StatusError](err); ok {
		if e.Again || isPassing(e.Status) {
			return attempts, e.Wait
		}
		if e.Expired {
			return expiredAttempts, 0
		}
		return 1, 0
	}
	if _, ok := errors.AsType[*linkError](err); !ok {
		return 1, 0
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok && e.IsNotFound {
		return 1, 0
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, errRedirect) {
		return 1, 0
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "dial" {
		return dialAttempts, 0
	}
	return attempts, 0
}

func isPassing(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return false
	}
	return status >= http.StatusInternalServerError
}

// mayHaveApplied reports whether a write that failed with err could still have
// changed the object.
func mayHaveApplied(err error) bool {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return e.Status < http.StatusMultipleChoices || e.Status >= http.StatusInternalServerError ||
			e.Status == http.StatusRequestTimeout
	}
	_, ok := errors.AsType[*linkError](err)
	return ok
}
