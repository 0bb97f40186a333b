package copying

import (
	"context"
	"errors"
	"fmt"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/store"
)

// verifySource decodes every chunk of the source. What an overwrite removes may
// be the only sound copy of a chunk that is damaged there.
func (j *Job) verifySource(ctx context.Context) error {
	var transfers []*blocks.Transfer
	for _, a := range j.arrays {
		t := blocks.CheckObjects(a.survey.Source, a.survey.Stored, func(failure *errs.ChunkError) error {
			if a.AsStored && errors.Is(failure, codec.ErrUnsupported) {
				return nil
			}
			return failure
		})
		t.Name = a.Rel
		transfers = append(transfers, t)
	}
	if err := blocks.Run(ctx, blocks.Options{Memory: j.record.Memory}, transfers...); err != nil {
		return err
	}
	return j.sources.CheckStillThere(ctx)
}

// checkSourceLinks fails if the source reaches, through a symbolic link, a file
// of the target, which an overwrite would remove. A file has one version under all its names.
func (j *Job) checkSourceLinks(ctx context.Context) error {
	if store.TraitsOf(j.sources[0].Store).Remote || store.TraitsOf(j.dst).Remote {
		return nil
	}
	links := map[store.Version]string{}
	for entry, err := range objects.List(ctx, j.sources[0].Store, j.sources[0].Path, true) {
		if objects.CannotList(err) {
			return nil
		} else if err != nil {
			return err
		}
		if entry.Link == "" {
			continue
		}
		version, err := versionOf(ctx, j.sources[0].Store, entry.Key)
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
			return fmt.Errorf("%w: the source's link %q leads to the target's %q", job.ErrOverlap, link, entry.Key)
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
