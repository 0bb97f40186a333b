package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/engine/pipeline"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// verifySource decodes every chunk of the source. What an overwrite removes may
// be the only sound copy of a chunk that is damaged there.
func (j *copyJob) verifySource(ctx context.Context) error {
	for _, a := range j.arrays {
		if err := a.verifySource(ctx, j.record.Memory); err != nil {
			return inNode(a.path, err)
		}
	}
	return j.checkSourceStillThere(ctx)
}

func (a *arrayCopy) verifySource(ctx context.Context, budget int) error {
	pipe := a.source.stored()
	if values, err := a.source.bind(0); err == nil {
		pipe = values.pipe
	}
	cells := tasks{blocks: a.source.cells(), only: a.survey.listed}
	each := min(bytesOf(a.elementBytes, a.from.objects.Largest()), pipeline.VerifyPieceBytes) + pipe.VerifyScratch()
	var group sched.Group
	group.Start(ctx, sched.Limits{Waiting: a.from.traits.Reads, Total: max(budget/each, 1)})
	defer group.Stop()
	return group.For(cells.len(), func(task int) error {
		coords, _ := cells.blocks.Chunks(cells.block(task))
		return objects.Retry(ctx, func() error {
			object, key, err := pipe.OpenStored(ctx, coords, store.Range{Length: pipeline.VerifyPieceBytes})
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			if err == nil {
				defer object.Close()
				err = pipe.Verify(ctx, coords, object, func([]byte) error { return nil })
			}
			if err != nil {
				return &zarr.ChunkError{Key: key, Err: err}
			}
			return nil
		})
	})
}

// checkSourceLinks fails if the source reaches, through a symbolic link, a file
// of the target, which an overwrite would remove. A file has one version under all its names.
func (j *copyJob) checkSourceLinks(ctx context.Context) error {
	if store.TraitsOf(j.src.Store()).Remote || store.TraitsOf(j.dst).Remote {
		return nil
	}
	links := map[store.Version]string{}
	for entry, err := range objects.List(ctx, j.src.Store(), j.src.Path(), true) {
		if cannotList(err) {
			return nil
		} else if err != nil {
			return err
		}
		if entry.Link == "" {
			continue
		}
		version, err := versionOf(ctx, j.src.Store(), entry.Key)
		if err != nil {
			return err
		}
		links[version] = entry.Link
	}
	delete(links, "")
	if len(links) == 0 {
		return nil
	}
	for entry, err := range objects.List(ctx, j.dst, j.root, true) {
		if entry.Link != "" {
			continue
		}
		if err != nil {
			return err
		}
		version, err := versionOf(ctx, j.dst, entry.Key)
		if err != nil {
			return err
		}
		if link, shared := links[version]; shared {
			return fmt.Errorf("%w: the source's link %q leads to the target's %q", ErrOverlap, link, entry.Key)
		}
	}
	return nil
}

func versionOf(ctx context.Context, st store.Store, key string) (store.Version, error) {
	object, err := st.Open(ctx, key, store.Range{Length: 1})
	if err != nil {
		return "", err
	}
	defer object.Close()
	return object.Version(), nil
}
