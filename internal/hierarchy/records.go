package hierarchy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// What jobs keep in their targets until they have ended. Package dataset knows the rest of each record.
const (
	// WorkFolder is that of a copy, a move or a removal. Its record comes before anything else is changed, and goes last.
	WorkFolder       = ".gozarr-copy"
	CopyRecordName   = WorkFolder + "/record.json"
	AppendRecordName = ".gozarr-append.json"
	// StreamClaimName announces a stream that writes beyond an array's edge.
	StreamClaimName = ".gozarr-stream"
)

// RecordVersion is the version of every record and journal that a job stores.
const RecordVersion = 1

// ExtendedAppendVersion is that of an append which replaces steps or grows an axis without a name.
// A program that knows only RecordVersion would undo it wrongly.
const ExtendedAppendVersion = 2

// ReplacingSaved is the stage of an append in which each value that it replaces may be old or new.
const ReplacingSaved = "saved"

// The states of a copy's record, in order. That of a removal has only the first.
const (
	// StateClearing means that the old nodes are not yet all gone.
	StateClearing = "clearing"
	StateCopying  = "copying"
	// StatePublished means that the target is complete, and the journal no longer is.
	StatePublished = "published"
)

// LoadRecord reads a JSON file of a job, whose field "version" must be RecordVersion.
func LoadRecord(ctx context.Context, st store.Store, key string, value any) (found bool, err error) {
	return loadRecord(ctx, st, key, value, RecordVersion)
}

func loadRecord(ctx context.Context, st store.Store, key string, value any, latest int) (found bool, err error) {
	data, err := objects.Read(ctx, st, key, metadata.MaxDocumentBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, errs.In(key, err)
	}
	var head struct{ Version int }
	err = json.Unmarshal(data, &head)
	if err == nil && (head.Version < RecordVersion || head.Version > latest) {
		return true, fmt.Errorf("%s has version %d, and this program knows only %d: %w", key, head.Version, latest, errors.ErrUnsupported)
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

// isUnintelligible reports whether an error of LoadRecord is the fault of the record.
func isUnintelligible(err error) bool {
	return errors.Is(err, errs.ErrDamaged) || errors.Is(err, errors.ErrUnsupported)
}

// CheckFinished fails with errs.ErrUnfinished if one of some folders is the target of a copy, a move or a removal that has not ended.
func CheckFinished(ctx context.Context, st store.Store, dirs ...string) error {
	return sched.Each(ctx, store.TraitsOf(st).Reads, len(dirs), func(i int) error {
		var record struct {
			State, Source string
			MovedTo       string `json:"moved_to"`
		}
		key := keypath.Join(dirs[i], CopyRecordName)
		found, err := LoadRecord(ctx, st, key, &record)
		switch {
		case err != nil && !isUnintelligible(err):
			return err
		case found && err == nil && record.Source == "":
			return fmt.Errorf("a removal of %s is %w (%s); delete or overwrite it again", DescribePath(dirs[i]), errs.ErrUnfinished, key)
		case found && record.State != StatePublished && record.MovedTo != "":
			return fmt.Errorf("a move of %q to %s is %w (%s); run it again, or delete its target", record.Source, DescribePath(dirs[i]), errs.ErrUnfinished, key)
		case found && record.State != StatePublished:
			return fmt.Errorf("a copy to %s is %w (%s); resume or overwrite it", DescribePath(dirs[i]), errs.ErrUnfinished, key)
		}
		return nil
	})
}

// Append is what others need to know of the record of an unfinished append.
type Append struct {
	// Dir is its target.
	Dir string `json:"-"`
	// Lengths has the paths, below Dir, of the arrays that grow.
	Lengths map[string]any
	// Writing says that no shape has been changed yet.
	Writing bool
	// Replaced has the paths, below Dir, of the arrays in which old values change. Replacing is the stage of that.
	Replaced  map[string]any
	Replacing string
	// isLater says that the record has a version that this program does not know.
	isLater bool
}

// Key returns that of the record.
func (a *Append) Key() string { return keypath.Join(a.Dir, AppendRecordName) }

// Replaces reports whether the append may change old values of an array at or below path.
func (a *Append) Replaces(path string) bool {
	for array := range a.Replaced {
		if keypath.IsWithin(keypath.Join(a.Dir, array), path) {
			return true
		}
	}
	return a.isLater
}

// FindAppend returns an unfinished append to one of some folders that grows an array at or below path, or nil.
func FindAppend(ctx context.Context, st store.Store, path string, dirs ...string) (*Append, error) {
	for _, dir := range dirs {
		record := &Append{Dir: dir}
		found, err := loadRecord(ctx, st, record.Key(), record, ExtendedAppendVersion)
		switch {
		case err != nil && !isUnintelligible(err):
			return nil, err
		case found && (err != nil || record.Lengths == nil):
			return &Append{Dir: dir, isLater: errors.Is(err, errors.ErrUnsupported)}, nil // it may be about any array
		}
		for array := range record.Lengths {
			if keypath.IsWithin(keypath.Join(dir, array), path) {
				return record, nil
			}
		}
	}
	return nil, nil
}

// CheckNoAppend fails with errs.ErrAppending where FindAppend finds an append.
func CheckNoAppend(ctx context.Context, st store.Store, path string, dirs ...string) error {
	record, err := FindAppend(ctx, st, path, dirs...)
	if record == nil {
		return err
	}
	return fmt.Errorf("%w (%s); finish or discard it first", errs.ErrAppending, record.Key())
}

// FindReplacing is FindAppend for an append that changes old values. It passes over a record that may not be read.
func FindReplacing(ctx context.Context, st store.Store, path string, dirs ...string) (*Append, error) {
	records := make([]*Append, len(dirs))
	err := sched.Each(ctx, store.TraitsOf(st).Reads, len(dirs), func(i int) (err error) {
		if records[i], err = FindAppend(ctx, st, path, dirs[i]); errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
	for _, record := range records {
		if record != nil && record.Replaces(path) {
			return record, nil
		}
	}
	return nil, err
}

// RemoveStreamClaim removes any claim from the folder dir, and so makes its stream fail.
func RemoveStreamClaim(ctx context.Context, st store.Store, dir string) error {
	writer, err := objects.Writer(st)
	if err != nil {
		return err
	}
	key := keypath.Join(dir, StreamClaimName)
	exists, err := objects.Exists(ctx, st, key)
	if !exists {
		return err
	}
	return errs.In(key, writer.Delete(ctx, key, store.Condition{}))
}
