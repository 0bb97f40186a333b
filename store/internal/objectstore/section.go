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

// loan is memory of the caller's. net/http may go on reading a request's body
// after it has returned an answer, which it must not do once the loan has ended.
type loan struct {
	mu   sync.RWMutex
	from io.ReaderAt
}

func (l *loan) ReadAt(p []byte, off int64) (int, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.from == nil {
		return 0, fs.ErrClosed
	}
	return l.from.ReadAt(p, off)
}

func (l *loan) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.from = nil
}
