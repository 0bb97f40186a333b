package copying

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// holdings are the objects that a target holds itself, and not behind a link.
type holdings struct {
	keys map[store.Version]string
	// names has the last element of each key.
	names map[string]bool
}

func (j *Job) listHoldings(ctx context.Context) (holdings, error) {
	held := holdings{map[store.Version]string{}, map[string]bool{}}
	for entry, err := range objects.List(ctx, j.dst, j.root, true) {
		if entry.Link != "" {
			continue
		}
		if err != nil {
			return held, err
		}
		held.keys[entry.Version] = entry.Key
		held.names[path.Base(entry.Key)] = true
	}
	delete(held.keys, "")
	return held, nil
}

// checkSourceLinks fails if the source reaches an object of the target, which an
// overwrite would remove. An object has one version under all its names.
func (j *Job) checkSourceLinks(ctx context.Context) error {
	isRemote := store.TraitsOf(j.dst).Remote
	list := sync.OnceValues(func() (holdings, error) { return j.listHoldings(ctx) }) // most sources have no link
	return job.EachLink(ctx, j.sources[0].Store, j.sources[0].Path, func(st store.Store, link store.Entry) error {
		if store.TraitsOf(st).Remote != isRemote {
			return nil
		}
		held, err := list()
		// A bucket has no links, so an object keeps its name there. That spares most requests.
		if err != nil || isRemote && !held.names[path.Base(link.Key)] {
			return err
		}
		if link.Version == "" {
			object, err := st.Open(ctx, link.Key, store.Range{Length: 1})
			if errors.Is(err, fs.ErrNotExist) {
				return nil // the read that needs it reports that
			} else if err != nil {
				return err
			}
			defer object.Close()
			link.Version = object.Version()
		}
		if key, isShared := held.keys[link.Version]; isShared {
			return fmt.Errorf("%w: the source's link %q leads to the target's %q", job.ErrOverlap, link.Link, key)
		}
		return nil
	})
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
