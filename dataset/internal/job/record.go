package job

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// RecordVersion is the version of every record and journal that a job stores.
const RecordVersion = 1

// LoadRecord reads a JSON file of a job, whose field "version" must be RecordVersion.
func LoadRecord(ctx context.Context, st store.Store, key string, value any) (found bool, err error) {
	data, err := objects.Read(ctx, st, key, metadata.MaxDocumentBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, errs.In(key, err)
	}
	var head struct{ Version int }
	err = json.Unmarshal(data, &head)
	if err == nil && head.Version != RecordVersion {
		return true, fmt.Errorf("%s has version %d, and this program knows only %d: %w", key, head.Version, RecordVersion, errors.ErrUnsupported)
	}
	if err := errors.Join(err, json.Unmarshal(data, value)); err != nil {
		return true, fmt.Errorf("%s is %w: %w", key, errs.ErrDamaged, err)
	}
	return true, nil
}

// SaveRecord is the inverse of LoadRecord.
func SaveRecord(ctx context.Context, st store.Writer, key string, value any, cond store.Condition) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return errs.In(key, st.Put(ctx, key, append(data, '\n'), cond))
}

// Fingerprint returns a hash of a tree's documents and of anything else that JSON can hold.
func Fingerprint(tree []metadata.Member, more ...any) (string, error) {
	for _, m := range tree {
		more = append(more, m.Path)
		for _, name := range slices.Sorted(maps.Keys(m.Docs)) {
			more = append(more, name, m.Docs[name])
		}
	}
	text, err := jsondoc.Format(more, "")
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:]), err
}
