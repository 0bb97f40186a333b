package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/zarr/store"
)

// readAhead is the most that one request to a store brings.
const readAhead = 1 << 20

// content is one version of an object, ready to be sent.
type content struct {
	body io.ReadSeeker
	size int64
	// etag is empty if the version is not known.
	etag  string
	close func()
}

func inMemory(data []byte, release func()) *content {
	return &content{bytes.NewReader(data), int64(len(data)), etagOf(data), release}
}

// etagOf returns a strong validator that tells nothing of what it was made from.
func etagOf(identity []byte) string { return fmt.Sprintf(`"%016x"`, xxhash.Sum64(identity)) }

// oneRange returns the header Range as it is heeded, or "" for the whole object. HTTP has a unit other than bytes ignored.
// So are several ranges, since no Zarr reader asks for them and each would cost a request to the store.
func oneRange(header string) string {
	unit, span, _ := strings.Cut(header, "=")
	if !strings.EqualFold(unit, "bytes") || strings.Contains(span, ",") {
		return ""
	}
	return "bytes=" + span
}

// withRange returns a request that has another header Range.
func withRange(r *http.Request, header string) *http.Request {
	if r.Header.Get("Range") == header {
		return r
	}
	r = r.Clone(r.Context())
	r.Header.Set("Range", header)
	return r
}

// firstRange returns the bytes that a request is likely to need first. It is only a hint, so a malformed header does no harm.
func firstRange(r *http.Request) store.Range {
	if r.Method == http.MethodHead || r.Header.Get("If-None-Match") != "" {
		return store.Range{Length: 1}
	}
	var first, last int64
	switch fields, _ := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); {
	case first < 0:
		first = max(first, -readAhead)
		return store.Range{Offset: first, Length: -first}
	case fields == 2 && last >= first:
		return store.Range{Offset: first, Length: min(last-first, readAhead-1) + 1}
	}
	return store.Range{Offset: first, Length: readAhead}
}

// objectReader reads an object in pieces that are worth a request each.
type objectReader struct {
	ctx    context.Context
	object store.Object
	// first is the piece that the store has been told of.
	first store.Range
	// held has the bytes from start.
	held  []byte
	start int64
}

// ReadAt is for ranges inside the object, and is not safe for concurrent use.
func (r *objectReader) ReadAt(p []byte, off int64) (n int, err error) {
	for n < len(p) {
		piece, err := r.from(off + int64(n))
		if err != nil {
			return n, err
		}
		n += copy(p[n:], piece)
	}
	return n, nil
}

// from returns some bytes from an offset.
func (r *objectReader) from(off int64) ([]byte, error) {
	if off < r.start || off >= r.start+int64(len(r.held)) {
		length := int64(readAhead)
		if off == r.first.Offset && r.first.Length > 1 {
			length = r.first.Length
		}
		length = min(length, r.object.Size()-off)
		if int64(cap(r.held)) < length {
			r.held = make([]byte, length)
		}
		r.held = r.held[:length]
		r.start = off
		if err := r.object.ReadAt(r.ctx, r.held, off); err != nil {
			r.held = nil
			return nil, err
		}
	}
	return r.held[off-r.start:], nil
}
