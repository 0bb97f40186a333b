package zipstore

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/gozarr/zarr/internal/sys/tempfile"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/storeutil"
)

const (
	copyBlock = 4 << 20

	flagDescriptor = 1 << 3
	flagUTF8       = 1 << 11
)

// Writer is a new or changed archive. It is a [store.Stager] and a
// [store.Lister], and reads as a [Reader] does, its own changes included.
//
// Changes wait in a temporary file, and nobody else sees them until
// [Writer.Commit] replaces the archive in one step. New entries are stored
// without compression, so that shards can be read by ranges.
//
// An archive named ".ozx" follows OME-Zarr's RFC-9: it is ZIP64, and its comment names the version of OME-Zarr.
type Writer struct {
	contents
	base   store.Writer
	key    string
	staged store.Staged // nil if base cannot stage
	spool  spool

	// Guarded by contents.mu.
	serial            int64
	changed, finished bool
}

// Edit opens the archive that base holds under key for writing, or begins one
// if there is none.
//
// On a local store, a second Edit waits until the first is finished. Elsewhere
// the second to commit gets [store.ErrConflict].
func Edit(ctx context.Context, base store.Writer, key string) (_ *Writer, err error) {
	w := &Writer{base: base, key: key}
	defer func() {
		if err != nil {
			err = errors.Join(err, w.Close())
		}
	}()
	// Stage first: if that takes a lock, the archive cannot change once it is loaded.
	switch base := base.(type) {
	case interface {
		StageExclusive(ctx context.Context, key string) (store.Staged, error)
	}:
		w.staged, err = base.StageExclusive(ctx, key)
	case store.Stager:
		w.staged, err = base.Stage(ctx, key)
	}
	if err != nil {
		return nil, err
	}
	err = w.load(ctx, base, key)
	if errors.Is(err, fs.ErrNotExist) {
		w.dir.entries = make(map[string]*entry)
	} else if err != nil {
		return nil, err
	}
	// The archive's own folder has room for it, while the system's may be small or in memory.
	w.spool.dir = store.TraitsOf(base).Folder
	if w.spool.dir != "" {
		w.spool.dir += path.Dir(key)
	}
	w.spool.file, err = tempfile.New(w.spool.dir)
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Put implements [store.Writer].
func (w *Writer) Put(ctx context.Context, key string, value []byte, cond store.Condition) error {
	return w.put(ctx, key, bytes.NewReader(value), int64(len(value)), cond)
}

func (w *Writer) checkNew(ctx context.Context, key string) error {
	if err := storeutil.CheckRequest(ctx, key); err != nil {
		return err
	}
	if name := w.dir.folder + key; len(name) > math.MaxUint16 || isFinderFile(name) {
		return fmt.Errorf("%w %q: a zip cannot hold that name", store.ErrInvalidKey, key)
	}
	return nil
}

// put stores a value that has the given size.
func (w *Writer) put(ctx context.Context, key string, value io.Reader, size int64, cond store.Condition) error {
	if err := w.checkNew(ctx, key); err != nil {
		return err
	}
	off := w.spool.size.Add(size) - size
	sum := crc32.NewIEEE()
	if _, err := io.Copy(io.MultiWriter(io.NewOffsetWriter(w.spool.file, off), sum), value); err != nil {
		return fmt.Errorf("write zip entry %s: %w", key, err)
	}
	name := w.dir.folder + key
	e := &entry{FileHeader: newHeader(name, uint64(size), sum.Sum32()), name: name, source: &w.spool}
	e.data.Store(off + 1)
	return w.change(key, e, cond)
}

func newHeader(name string, size uint64, crc uint32) *zip.FileHeader {
	header := &zip.FileHeader{
		Name: name, ReaderVersion: 20, CreatorVersion: 20,
		CRC32: crc, CompressedSize64: size, UncompressedSize64: size,
	}
	header.SetMode(0o644)
	header.SetModTime(time.Now()) //nolint:staticcheck // CreateRaw ignores Modified
	if utf8.ValidString(name) {
		header.Flags = flagUTF8
	}
	return header
}

// Delete implements [store.Writer].
func (w *Writer) Delete(ctx context.Context, key string, cond store.Condition) error {
	if err := storeutil.CheckRequest(ctx, key); err != nil {
		return err
	}
	return w.change(key, nil, cond)
}

// change gives key the entry e, or none.
func (w *Writer) change(key string, e *entry, cond store.Condition) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	old := w.dir.entries[key]
	switch {
	case w.finished:
		return fmt.Errorf("write zip entry %s: %w", key, fs.ErrClosed)
	case cond.IfAbsent && old != nil, cond.IfVersion != "" && (old == nil || old.version() != cond.IfVersion):
		return fmt.Errorf("zip entry %s: %w", key, store.ErrConflict)
	case e != nil:
		w.serial--
		e.header = w.serial
		w.dir.entries[key] = e
	case old != nil:
		delete(w.dir.entries, key)
	default:
		return nil
	}
	w.changed = true
	return nil
}

// Commit writes the archive, with one entry for each key, unless nothing was
// changed. The Writer takes no changes afterwards, and must still be closed.
func (w *Writer) Commit(ctx context.Context) error {
	w.mu.Lock()
	finished := w.finished
	w.finished = true
	w.mu.Unlock()
	if finished {
		return fmt.Errorf("write %s: %w", w.key, fs.ErrClosed)
	}
	if !w.changed {
		return nil
	}
	if err := w.publish(ctx); err != nil {
		return fmt.Errorf("write %s: %w", w.key, err)
	}
	return nil
}

func (w *Writer) publish(ctx context.Context) error {
	cond := store.Condition{IfAbsent: true}
	if w.archive != nil {
		cond = store.Condition{IfVersion: w.archive.Version()}
	}
	if w.staged == nil {
		var whole bytes.Buffer
		if err := w.writeArchive(ctx, &whole); err != nil {
			return err
		}
		return w.base.Put(ctx, w.key, whole.Bytes(), cond)
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(w.staged, 0), 1<<20)
	if err := errors.Join(w.writeArchive(ctx, out), out.Flush()); err != nil {
		return err
	}
	return w.staged.Commit(ctx, cond)
}

func (w *Writer) writeArchive(ctx context.Context, out io.Writer) error {
	if !isOZX(w.key) {
		return w.writeEntries(ctx, out, w.dir.comment)
	}
	comment, err := w.ozxComment(ctx)
	if err != nil {
		return err
	}
	ender := newZip64Ender(out, comment)
	if err := w.writeEntries(ctx, ender, comment); err != nil {
		return err
	}
	return ender.finish()
}

func (w *Writer) writeEntries(ctx context.Context, out io.Writer, comment string) error {
	archive := zip.NewWriter(out)
	if err := archive.SetComment(comment); err != nil {
		return err
	}
	entries := slices.AppendSeq(slices.Clone(w.dir.others), maps.Values(w.dir.entries))
	slices.SortFunc(entries, compareEntries)
	block := make([]byte, copyBlock)
	for _, e := range entries {
		if err := w.copyEntry(ctx, archive, e, block); err != nil {
			return fmt.Errorf("entry %s: %w", e.name, err)
		}
	}
	return archive.Close()
}

// copyEntry carries the stored bytes over, whatever their method. It checks
// the CRC of an old entry, unless that is encrypted or its method unknown.
func (w *Writer) copyEntry(ctx context.Context, archive *zip.Writer, e *entry, block []byte) error {
	if err := errors.Join(ctx.Err(), e.checkBounds()); err != nil {
		return err
	}
	header := *e.FileHeader
	setCleanName(&header)
	if header.Flags&flagEncrypted == 0 {
		header.Extra = nil // only decryption needs it, and it may hold the old name
		header.Flags &^= flagDescriptor
	}
	out, err := createRaw(archive, &header)
	if err != nil {
		return err
	}
	stored := &copyingReader{ctx: ctx, entry: e, out: out, block: block, remote: w.traits.Remote}
	if e.source != &w.spool && e.checkReadable() == nil {
		err = decompress(e.FileHeader, stored, e.verify)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, stored)
	}
	return err
}

// verify reads the content of an entry, and checks its size and its CRC.
func (e *entry) verify(content io.Reader) error {
	size := int64(e.UncompressedSize64)
	sum := crc32.NewIEEE()
	n, err := io.Copy(sum, io.LimitReader(content, size))
	if err == nil && (n != size || sum.Sum32() != e.CRC32) {
		return zip.ErrChecksum
	}
	return err
}

// copyingReader reads the stored bytes of an entry a block at a time, and writes each block to out.
type copyingReader struct {
	ctx    context.Context // io.Reader has no other way to take it
	entry  *entry
	out    io.Writer
	remote bool

	block, unread []byte
	next          int64
	err           error
}

func (r *copyingReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.err = r.copyBlock()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *copyingReader) copyBlock() error {
	left := int64(r.entry.CompressedSize64) - r.next
	if left == 0 {
		return io.EOF
	}
	r.unread = r.block[:min(left, int64(len(r.block)))]
	err := r.entry.readStored(r.ctx, r.unread, r.next, r.remote)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	r.next += int64(len(r.unread))
	_, err = r.out.Write(r.unread)
	return err
}

// Close discards the changes unless they were committed. Always call it.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished = true
	var errs []error
	if w.staged != nil {
		errs = append(errs, w.staged.Close())
	}
	if w.archive != nil {
		errs = append(errs, w.archive.Close())
	}
	if w.spool.file != nil && !w.spool.closed {
		w.spool.closed = true
		errs = append(errs, w.spool.file.Close())
	}
	return errors.Join(errs...)
}

// spool holds the values that were put, end to end.
type spool struct {
	// dir is the folder for temporary files, or "" for the system's.
	dir    string
	file   *tempfile.File
	size   atomic.Int64
	closed bool
}

func (s *spool) Size() int64 { return s.size.Load() }

func (s *spool) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := s.file.ReadAt(p, off)
	return err
}

// Traits says that changes appear only at [Writer.Commit].
func (w *Writer) Traits() store.Traits {
	traits := w.contents.Traits()
	traits.OneStep = true
	return traits
}
