package dataset

import (
	"context"
	"maps"

	"github.com/gozarr/zarr/internal/objects"
	"github.com/gozarr/zarr/store"
)

// A journal is hidden, so it outlives a target that is emptied by hand. Trusting
// it then would leave fill values where chunks were.

func (j *copyJob) journalKeys(ctx context.Context) (keys []string, err error) {
	for entry, err := range objects.List(ctx, j.dst, j.workKey("done"), true) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, entry.Key)
	}
	return keys, nil
}

// dropOrphanJournals removes the journals that have no record.
func (j *copyJob) dropOrphanJournals(ctx context.Context) error {
	keys, err := j.journalKeys(ctx)
	if err != nil || keys == nil {
		return err
	}
	// Another part may have begun since the look at the target.
	if found, err := loadJSON(ctx, j.dst, j.workKey(recordName), new(record)); found || err != nil {
		return err
	}
	return inParallel(ctx, store.TraitsOf(j.dst).Writes, len(keys), func(i int) error {
		return j.dst.Delete(ctx, keys[i], store.Condition{})
	})
}

// forgetVanished makes the journals say that nothing is written of an array that
// has no chunk at all. No other part may be running.
func (j *copyJob) forgetVanished(ctx context.Context) error {
	keys, err := j.journalKeys(ctx)
	if err != nil || keys == nil {
		return err
	}
	hasChunk := make([]bool, len(j.arrays))
	err = inParallel(ctx, store.TraitsOf(j.dst).Reads, len(j.arrays), func(i int) error {
		for object, err := range j.arrays[i].target.stored().Objects(ctx) {
			if hasChunk[i] = object.Coords != nil; hasChunk[i] || err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	vanished := map[string]bool{}
	for i, found := range hasChunk {
		vanished[step(StageWrite, i)] = !found
	}
	return inParallel(ctx, store.TraitsOf(j.dst).Writes, len(keys), func(i int) error {
		var file journalFile
		_, err := loadJSON(ctx, j.dst, keys[i], &file)
		steps := len(file.Done)
		maps.DeleteFunc(file.Done, func(name string, _ []taskSpan) bool { return vanished[name] })
		if err != nil || len(file.Done) == steps {
			return err
		}
		return saveJSON(ctx, j.dst, keys[i], file, store.Condition{})
	})
}
