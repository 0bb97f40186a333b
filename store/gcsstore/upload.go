package gcsstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/store/internal/objectstore"
)

// statusIncomplete is Google's answer to each part of an upload but the last.
const statusIncomplete = http.StatusPermanentRedirect

// describe returns the new object's metadata. With the checksum in it, the
// service refuses a value that did not arrive intact.
func describe(w objectstore.Write) ([]byte, error) {
	sum, err := w.Value.Sum(crc32.New(crc32.MakeTable(crc32.Castagnoli)))
	if err != nil {
		return nil, err
	}
	return encodeResource(w, sum)
}

func encodeResource(w objectstore.Write, checksum []byte) ([]byte, error) {
	return json.Marshal(resource{
		Name: w.Name, ContentType: w.ContentType, CacheControl: w.CacheControl, CRC32C: checksum,
		Metadata: map[string]string{objectstore.TagName: w.Tag},
	})
}

func (s *service) uploadRequest(ctx context.Context, kind string, w objectstore.Write, body io.Reader) (*http.Request, error) {
	query := conditionQuery(w.Condition)
	query.Set("uploadType", kind)
	return s.request(ctx, http.MethodPost, s.address("/upload", "", query), body)
}

// Put sends metadata and value as two MIME parts. The random tag parts them.
func (s *service) Put(ctx context.Context, w objectstore.Write) error {
	metadata, err := describe(w)
	if err != nil {
		return err
	}
	boundary := "part-" + w.Tag
	head := fmt.Sprintf("--%[1]s\r\nContent-Type: application/json\r\n\r\n%[2]s\r\n--%[1]s\r\nContent-Type: %[3]s\r\n\r\n", boundary, metadata, w.ContentType)
	tail := "\r\n--" + boundary + "--\r\n"
	req, err := s.uploadRequest(ctx, "multipart", w, io.MultiReader(strings.NewReader(head), w.Value.Body(), strings.NewReader(tail)))
	if err != nil {
		return err
	}
	req.ContentLength = int64(len(head)+len(tail)) + w.Value.Length
	req.Header.Set("Content-Type", "multipart/related; boundary="+boundary)
	_, err = s.do(req, nil)
	return err
}

func (s *service) Begin(ctx context.Context, w objectstore.Write) (objectstore.Upload, error) {
	metadata, err := describe(w)
	if err != nil {
		return nil, err
	}
	req, err := s.uploadRequest(ctx, "resumable", w, bytes.NewReader(metadata))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	header, err := s.do(req, nil)
	if err != nil {
		return nil, err
	}
	// Only the path and query are taken, so that the token stays with our endpoint.
	session, err := req.URL.Parse(header.Get("Location"))
	if err != nil || header.Get("Location") == "" {
		return nil, errors.New("the service gave the upload no address")
	}
	return &upload{service: s, session: s.endpoint + session.RequestURI(), size: w.Value.Length}, nil
}

// upload is a resumable upload. Its last part publishes the object, so that one
// is held back for Complete.
type upload struct {
	*service
	session string
	size    int64
	sent    int64 // the end of the latest part that was tried
	last    objectstore.Section
}

func (u *upload) Part(ctx context.Context, _ int, part objectstore.Section) error {
	if part.Offset+part.Length == u.size {
		u.last = part
		return nil
	}
	if u.emulated && part.Offset < u.sent {
		return objectstore.ErrRestart // fake-gcs-server would append the bytes again, and skip the checksum
	}
	u.sent = part.Offset + part.Length
	return u.send(ctx, part)
}

func (u *upload) Complete(ctx context.Context, _ int) error { return u.send(ctx, u.last) }

// send may repeat bytes, since the service ignores those that it already has.
func (u *upload) send(ctx context.Context, part objectstore.Section) error {
	req, err := u.request(ctx, http.MethodPut, u.session, part.Body())
	if err != nil {
		return err
	}
	end := part.Offset + part.Length
	req.ContentLength = part.Length
	req.Header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", part.Offset, end-1, u.size))
	header, err := u.do(req, nil)
	answer, refused := errors.AsType[*objectstore.StatusError](err)
	switch {
	case !refused:
		return err
	case answer.Status == http.StatusNotFound, answer.Status == http.StatusGone:
		return objectstore.ErrRestart
	case answer.Status != statusIncomplete:
		return err
	case end < u.size && header.Get("Range") == "bytes=0-"+strconv.FormatInt(end-1, 10):
		return nil
	}
	answer.Again = true
	answer.Detail = "the service kept only some of the bytes sent"
	return answer
}

func (u *upload) Abort(ctx context.Context) error {
	return u.call(ctx, http.MethodDelete, u.session, nil) // success is the status 499
}
