package objectstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"

	"golang.org/x/sync/semaphore"

	"github.com/gozarr/zarr/internal/sys/tempfile"
	"github.com/gozarr/zarr/store"
)

// snapshotMemory is the largest snapshot that is not put in a temporary file.
const snapshotMemory = 1 << 20

// unversioned is an object from a server that states no version. Nothing then
// shows that two answers are of one value, so all its bytes come from one answer.
//
// Reads are served from the answer to Open for as long as that can. At the first
// read that it cannot serve, the whole object is fetched as a snapshot. If what
// was already served is in the snapshot too, every read agrees with that one answer.
type unversioned struct {
	*object

	turn     *semaphore.Weighted // a lock that can be given up on; it guards the rest
	seed     maphash.Seed
	served   []digest
	snapshot io.ReaderAt    // nil until it is needed
	spool    *tempfile.File // nil unless it holds the snapshot
}

// digest stands for bytes that a read returned.
type digest struct {
	off, length int64
	sum         uint64
}

func newUnversioned(o *object) *unversioned {
	return &unversioned{object: o, turn: semaphore.NewWeighted(1), seed: maphash.MakeSeed()}
}

func (u *unversioned) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := u.read(ctx, p, off); err != nil {
		return u.reader.failure(ctx, "read", u.name, err)
	}
	return nil
}

func (u *unversioned) read(ctx context.Context, p []byte, off int64) error {
	if err := u.checkRead(ctx, p, off); err != nil || len(p) == 0 {
		return err
	}
	if err := u.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer u.turn.Release(1)
	if u.snapshot == nil {
		if u.first.read(ctx, p, off) == len(p) {
			u.served = append(u.served, digest{off, int64(len(p)), maphash.Bytes(u.seed, p)})
			return nil
		}
		if err := u.reader.settings.retry(ctx, func() error { return u.takeSnapshot(ctx) }); err != nil {
			return err
		}
		u.first.close()
	}
	_, err := u.snapshot.ReadAt(p, off)
	return err
}

// takeSnapshot makes one attempt. After a break it must start from the beginning.
func (u *unversioned) takeSnapshot(ctx context.Context) error {
	reply, err := u.reader.get(ctx, u.name, store.Range{})
	if u.reader.settings.isAbsent(err) {
		return store.ErrConflict
	}
	if err != nil {
		return cutShort(err)
	}
	at, err := locate(&reply)
	defer reply.Body.Close()
	switch {
	case err != nil:
		return cutShort(err)
	case at.size != u.size:
		return store.ErrConflict
	case at.start != 0 || at.end != at.size:
		return errors.New("the server states no ETag or time of change, and does not send the object in one answer")
	}
	snapshot, err := u.keep(reply.Body)
	if err != nil {
		return cutShort(err)
	}
	for _, d := range u.served {
		var hash maphash.Hash
		hash.SetSeed(u.seed)
		if _, err := io.Copy(&hash, io.NewSectionReader(snapshot, d.off, d.length)); err != nil {
			return err
		}
		if hash.Sum64() != d.sum {
			return store.ErrConflict
		}
	}
	u.snapshot = snapshot
	return nil
}

func (u *unversioned) keep(body io.Reader) (io.ReaderAt, error) {
	if u.size <= snapshotMemory {
		data := make([]byte, u.size)
		_, err := io.ReadFull(body, data)
		return bytes.NewReader(data), err
	}
	if u.spool == nil {
		spool, err := tempfile.New("")
		if err != nil {
			return nil, fmt.Errorf("keep an object that has no ETag or time of change: %w", err)
		}
		u.spool = spool
	}
	_, err := io.CopyN(io.NewOffsetWriter(u.spool, 0), body, u.size)
	return u.spool, err
}

func (u *unversioned) Close() error {
	_ = u.turn.Acquire(context.Background(), 1) // only its context can fail it
	defer u.turn.Release(1)
	if u.spool != nil {
		_ = u.spool.Close() // nothing in it is wanted
	}
	u.spool, u.snapshot = nil, nil
	return u.object.Close()
}
