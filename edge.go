package zarr

// This file orders the writers at an array's edge. A shape and a chunk are separate
// objects, so no store can change both at once. Nobody waits for anybody:
//
//   - Append and AppendStream store the shape first, which reserves their place.
//   - Stream stores chunks beyond the edge first, so that readers see no plane before
//     it is stored. It announces that with a claim. It fails unless it finds the old
//     length when it stores the new one, and its own claim afterwards.
//   - dataset.Append stores chunks beyond the edge first too. It announces that with
//     its record, and everybody else refuses to change the shape while that exists.
//   - Every write keeps what lies beyond the edge in its chunks.
//   - Whoever erases beyond the edge notes the versions of the objects, removes any
//     claim, checks for a record and that the shape is the same, and then erases on
//     the condition of those versions.

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"time"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
)

// checkNoAppend fails if dataset.Append has begun to extend the array, alone or with a group above it.
func (a *Array) checkNoAppend(ctx context.Context) error {
	return hierarchy.CheckNoAppend(ctx, a.Store(), a.Path(), append(keypath.Ancestors(a.Path()), a.Path())...)
}

func (a *Array) claimKey() string { return keypath.Join(a.Path(), hierarchy.StreamClaimName) }

// readClaim returns the stored claim, or nil if there is none. Claims are only compared, never parsed.
func (a *Array) readClaim(ctx context.Context) ([]byte, error) {
	data, err := objects.Read(ctx, a.Store(), a.claimKey(), metadata.MaxDocumentBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, errs.In(a.claimKey(), err)
}

// takeClaim stores a new claim, and reports whether it replaces that of another stream, running or killed.
func (a *Array) takeClaim(ctx context.Context) (claim []byte, replaced bool, err error) {
	st, err := objects.Writer(a.Store())
	if err != nil {
		return nil, false, err
	}
	claim = []byte(rand.Text() + "\n")
	err = objects.Update(ctx, st, a.claimKey(), metadata.MaxDocumentBytes, func(old []byte) ([]byte, error) {
		replaced = old != nil
		return claim, nil
	})
	return claim, replaced, errs.In(a.claimKey(), err)
}

// errClaimLost ends a stream whose planes beyond the edge may have been erased or overwritten.
var errClaimLost = errors.New("another writer has begun to resize or extend the array")

func (a *Array) checkClaim(ctx context.Context, claim []byte) error {
	stored, err := a.readClaim(ctx)
	if err == nil && !bytes.Equal(stored, claim) {
		return errClaimLost
	}
	return err
}

// eraseCutOff erases what lies inside reach and beyond the stored shape, whatever that becomes.
func eraseCutOff(ctx context.Context, node *handle.Node, reach []int) error {
	for {
		shape, err := node.Watch.Shape(ctx)
		if err == nil {
			err = node.EraseBeyond(ctx, reach, shape)
		}
		if !errors.Is(err, handle.ErrResized) {
			return err
		}
	}
}

// cleanupGrace is how long a call goes on undoing its work after its context has ended.
const cleanupGrace = 2 * time.Second

// cleanupContext returns a context that ends cleanupGrace after ctx does.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	cleanup, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cleanupGrace, cancel) })
	return cleanup, func() {
		stop()
		cancel()
	}
}
