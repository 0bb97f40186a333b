package objects

import (
	"context"
	"time"

	"github.com/gozarr/zarr/store"
)

// Reference is a run of bytes in one version of a file.
type Reference struct {
	// URL is absolute and escaped, and holds no secret.
	URL            string
	Offset, Length int64
	// Either the file has this ETag, or this is the time of its last change.
	ETag     string
	Modified time.Time
}

// Referrer is a store that can hold a reference in place of a chunk's bytes.
type Referrer interface {
	PutReference(ctx context.Context, key string, to Reference) error
}

// Refer stores a reference under key. It passes the wrappers of a job as [Copy] does.
func Refer(ctx context.Context, st store.Store, key string, to Reference) error {
	return Copy(ctx, st, key, Original{Size: to.Length, reference: &to})
}
