package copying

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// referrer is a store whose values lie in files elsewhere, such as kerchunk references.
type referrer interface {
	LocalTargets(ctx context.Context) (map[store.Version]string, error)
}

// sourceLinks returns the local files that the source reaches through symbolic links or references, by their versions.
func (j *Job) sourceLinks(ctx context.Context) (map[store.Version]string, error) {
	src := j.sources[0].Store
	if references, ok := src.(referrer); ok {
		return references.LocalTargets(ctx)
	}
	links := map[store.Version]string{}
	if store.TraitsOf(src).Remote {
		return links, nil
	}
	for entry, err := range objects.List(ctx, src, j.sources[0].Path, true) {
		if objects.CannotList(err) {
			break
		} else if err != nil {
			return nil, err
		}
		if entry.Link != "" {
			links[entry.Version] = entry.Link
		}
	}
	return links, nil
}

// checkSourceLinks fails if the source reaches a file of the target, which an
// overwrite would remove. A file has one version under all its names.
func (j *Job) checkSourceLinks(ctx context.Context) error {
	if store.TraitsOf(j.dst).Remote {
		return nil
	}
	links, err := j.sourceLinks(ctx)
	if err != nil {
		return err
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
		if link, shared := links[entry.Version]; shared {
			return fmt.Errorf("%w: the source's link %q leads to the target's %q", job.ErrOverlap, link, entry.Key)
		}
	}
	return nil
}

// checkApart fails if one of these folders of the target is a folder of the source.
// Two stores may be one place, and links may join two hierarchies, so it
// leaves marks on one side and looks for them on the other.
func (j *Job) checkApart(ctx context.Context, dirs []string) (err error) {
	const name = hierarchy.WorkFolder + "/probe"
	mark := rand.Text()
	keys := make([]string, len(dirs))
	for i, dir := range dirs {
		keys[i] = keypath.Join(keypath.Join(j.root, dir), name)
	}
	defer func() { err = errors.Join(err, objects.DeleteAll(context.WithoutCancel(ctx), j.dst, keys)) }()
	err = sched.Each(ctx, store.TraitsOf(j.dst).Writes, len(keys), func(i int) error {
		return j.dst.Put(ctx, keys[i], []byte(mark), store.Condition{})
	})
	if err != nil {
		return err
	}
	src := j.sources[0].Store
	return sched.Each(ctx, store.TraitsOf(src).Reads, len(j.sources), func(i int) error {
		// A source that refuses the request is not the place that was just written.
		seen, _ := objects.Read(ctx, src, keypath.Join(j.sources[i].Path, name), len(mark))
		if string(seen) == mark {
			return errs.In(j.sources[i].Path, job.ErrOverlap)
		}
		return nil
	})
}
