// Package server shows an array or a group as a read-only Zarr store over HTTP, for viewers and for other libraries.
//
// A Zarr hierarchy is served as it is stored, so clients see its changes. A file of another format, such as
// NetCDF or TIFF, is served in uncompressed chunks, which every reader opens. Each group has
// consolidated metadata, since HTTP has no listings.
//
// Only what is surely absent gets the status 404, since a client reads that as the fill value. zarr-python does not
// escape a name with "#", "?" or "%41", and gets a 400 for such an array. If a file of another format changes, requests fail.
//
// # Limits
//
// A request may wait a minute for the source. Its answer may take a minute, and a second more for each 64 KiB.
// Computed answers share 256 MiB, beside 128 MiB of decoded chunks. A larger chunk of a file is decoded for each request.
package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

const (
	// patience is how long a request may wait for the source, and for its client beyond what slowestRate allows.
	patience = time.Minute
	// slowestRate is in bytes per second.
	slowestRate = 64 << 10
	// mostWarnings bounds the warnings that are remembered so as not to repeat them.
	mostWarnings = 1024
)

// Option changes how a handler works.
type Option func(*handler)

// CORS lets web pages read the store if they come from one of some origins,
// such as "https://viewer.example". The origin "*" lets every page read it.
func CORS(origins ...string) Option {
	return func(h *handler) { h.origins = append(h.origins, origins...) }
}

// Warn has report called, one call at a time, with what is left out and with the cause of
// a failure, which clients are not told. Without it these go to [log/slog].
func Warn(report func(message string)) Option {
	return func(h *handler) { h.report = report }
}

type handler struct {
	origins []string
	source  source

	mu     sync.Mutex
	report func(message string)
	warned map[string]bool
}

// A source gives the objects that are served, by their keys below the served node.
type source interface {
	// open fails with [fs.ErrNotExist] only if there is no such object. first is as for [store.Store].
	open(ctx context.Context, key string, first store.Range) (*content, error)
	// isGarbled reports whether a key that has no object stands for one whose name lacks its escapes.
	isGarbled(key string) bool
}

// New returns a handler that serves a node at the path "/". Use [http.StripPrefix] to serve it elsewhere.
// The node's store must stay open while the handler is in use. ctx bounds only this call.
//
// Nothing above or beside the node is served, nor a path with a hidden name, nor what an absolute symbolic link or one
// that leaves the node's folder leads to. Any other link is followed, to a hidden file too. The handler authenticates nobody.
func New(ctx context.Context, node zarr.Node, opts ...Option) (http.Handler, error) {
	h := &handler{report: func(message string) { slog.Warn("zarr: " + message) }, warned: map[string]bool{}}
	for _, opt := range opts {
		opt(h)
	}
	var err error
	if h.origins, err = cleanOrigins(h.origins); err != nil {
		return nil, err
	}
	if isForeign(node.Store()) {
		h.source, err = newConverted(ctx, node.Store(), node.Path(), h.warn)
	} else {
		h.source, err = newStored(ctx, node.Store(), node.Path(), h.warn)
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

// warn reports a message unless it has lately been reported.
func (h *handler) warn(message string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.warned[message] || h.report == nil {
		return
	}
	if len(h.warned) == mostWarnings {
		clear(h.warned)
	}
	h.warned[message] = true
	h.report(message)
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isPreflight := h.allowOrigin(w.Header(), r)
	switch {
	case isPreflight:
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		h.get(w, r)
	default:
		w.Header().Set("Allow", "GET, HEAD")
		refuse(w, http.StatusMethodNotAllowed)
	}
}

func (h *handler) get(w http.ResponseWriter, r *http.Request) {
	key := strings.TrimPrefix(r.URL.Path, "/")
	if status := statusOfKey(key); status != http.StatusOK {
		h.refuseKey(w, key, status)
		return
	}
	r = withRange(r, oneRange(r.Header.Get("Range")))
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	limit := time.AfterFunc(patience, cancel)
	defer limit.Stop()
	c, err := h.source.open(ctx, key, firstRange(r))
	if err != nil {
		status := statusOf(err)
		if status != http.StatusNotFound && r.Context().Err() == nil {
			h.warn(fmt.Sprintf("%s: %v", key, err))
		}
		h.refuseKey(w, key, status)
		return
	}
	defer c.close()

	// A client that stops reading must give up the memory of its answer.
	allowed := patience + time.Duration(min(c.size/slowestRate, 1<<30))*time.Second
	limit.Reset(allowed)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(allowed)) // a wrapped writer may have none
	header := w.Header()
	header.Set("Cache-Control", "no-cache")
	// A stored file is never a page, whatever its name and its bytes.
	header.Set("Content-Type", "application/octet-stream")
	header.Set("X-Content-Type-Options", "nosniff")
	if isDocument(key) {
		header.Set("Content-Type", "application/json")
	}
	if c.etag != "" {
		header.Set("ETag", c.etag)
	}
	// ServeContent would answer an empty suffix with a range that ends before it begins.
	if suffix, isSuffix := strings.CutPrefix(r.Header.Get("Range"), "bytes=-"); isSuffix && (c.size == 0 || strings.Trim(suffix, "0") == "") {
		r = withRange(r, fmt.Sprintf("bytes=%d-", c.size))
	}
	http.ServeContent(w, r, "", time.Time{}, c.body)
}

func (h *handler) refuseKey(w http.ResponseWriter, key string, status int) {
	if status == http.StatusNotFound && h.source.isGarbled(key) {
		status = http.StatusBadRequest
	}
	refuse(w, status)
}

func refuse(w http.ResponseWriter, status int) {
	w.Header().Set("Cache-Control", "no-cache")
	http.Error(w, http.StatusText(status), status)
}

// statusOfKey is 200 for a key that may be served.
func statusOfKey(key string) int {
	names := strings.Split(key, "/")
	if isDocument(key) {
		names = names[:len(names)-1]
	}
	switch {
	case key == "", strings.HasSuffix(key, "/"), hierarchy.IsJobFile(key):
		return http.StatusNotFound
	case store.CheckKey(key) != nil:
		return http.StatusBadRequest
	case slices.ContainsFunc(names, isHidden):
		return http.StatusForbidden
	}
	return http.StatusOK
}

func isDocument(key string) bool { return metadata.IsDocument(key[strings.LastIndexByte(key, '/')+1:]) }

// isHidden includes the files of writes under way. It spares the documents that older netCDF libraries keep beside a node's own.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") && !strings.HasPrefix(name, ".ncz") || strings.HasSuffix(name, ".__lock")
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return http.StatusNotFound
	case errors.Is(err, store.ErrInvalidKey):
		return http.StatusBadRequest
	case errors.Is(err, fs.ErrPermission):
		return http.StatusForbidden
	case errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
