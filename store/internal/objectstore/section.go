package objectstore

import (
	"crypto/md5"
	"hash"
	"io"
	"io/fs"
	"sync"
)

// Section is a value to be uploaded, or a part of one.
type Section struct {
	from           io.ReaderAt
	Offset, Length int64
}

// Body is what the SDKs send.
type Body struct{ *io.SectionReader }

// Close does nothing.
func (Body) Close() error { return nil }

// Body returns a new reader of the section.
func (s Section) Body() Body { return Body{io.NewSectionReader(s.from, s.Offset, s.Length)} }

// Sum returns the section's digest.
func (s Section) Sum(h hash.Hash) ([]byte, error) {
	_, err := io.Copy(h, s.Body())
	return h.Sum(nil), err
}

// MD5 returns the digest by which a service checks that the section arrived.
func (s Section) MD5() ([]byte, error) { return s.Sum(md5.New()) }

// revocableReader reads the caller's memory until it is revoked. net/http may go on
// reading a request's body after the answer, when the caller may have reused that memory.
type revocableReader struct {
	mu   sync.RWMutex
	from io.ReaderAt
}

func (r *revocableReader) ReadAt(p []byte, off int64) (int, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.from == nil {
		return 0, fs.ErrClosed
	}
	return r.from.ReadAt(p, off)
}

func (r *revocableReader) revoke() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.from = nil
}
