package objectstore

import (
	"compress/gzip"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/gozarr/zarr/store"
)

// codingsOf returns the content codings of an answer, in the order applied.
func codingsOf(header http.Header) (codings []string) {
	for coding := range strings.SplitSeq(strings.Join(header.Values("Content-Encoding"), ","), ",") {
		coding = strings.ToLower(strings.TrimSpace(coding))
		switch coding {
		case "", "identity":
		case "aws-chunked": // left over from the upload
		case "utf-8", "utf8", "binary", "none": // common mistakes of uploaders, which name no coding
		default:
			codings = append(codings, coding)
		}
	}
	return codings
}

// Getter is the Get method of a [Source].
type Getter func(ctx context.Context, name string, r store.Range) (Reply, error)

// GetDecoded calls get, and undoes the answer's content codings. Servers use
// them unasked, and object stores for whatever was uploaded with one.
func GetDecoded(ctx context.Context, get Getter, name string, r store.Range) (Reply, error) {
	reply, err := get(ctx, name, r)
	if err != nil || len(reply.Codings) == 0 || reply.Length == 0 {
		return reply, err
	}
	if reply.ContentRange != "" && r != (store.Range{}) { // part of a compressed stream is of no use
		_ = reply.Body.Close()
		return GetDecoded(ctx, get, name, store.Range{})
	}
	plain, err := decoder(reply.Body, reply.Codings)
	if err != nil {
		_ = reply.Body.Close()
		return Reply{}, err
	}
	// Each coding marks its own end, so the answer needs no other.
	return Reply{Body: readCloser{plain, reply.Body}, Length: -1, Version: reply.Version, ContentType: reply.ContentType}, nil
}

// mostCodings bounds the decoders that one answer can ask for.
const mostCodings = 4

func decoder(body io.Reader, codings []string) (io.Reader, error) {
	if len(codings) > mostCodings {
		return nil, fmt.Errorf("the answer's Content-Encoding has %d codings, and the limit is %d", len(codings), mostCodings)
	}
	for _, coding := range slices.Backward(codings) {
		var err error
		switch coding {
		case "gzip", "x-gzip":
			body, err = gzip.NewReader(body)
		case "deflate":
			body, err = zlib.NewReader(body)
		default:
			return nil, fmt.Errorf("the answer has the Content-Encoding %.40q, and only gzip and deflate are decoded", coding)
		}
		if err != nil {
			return nil, fmt.Errorf("the answer does not have the Content-Encoding %s that it states: %w", coding, err)
		}
	}
	return body, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}
