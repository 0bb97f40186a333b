package refstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/sys/lru"
	"github.com/gozarr/zarr/store"
)

// Targets is the way to the files that references name.
type Targets struct {
	Resolve Resolver
	// Traits suit the slowest store that Resolve may give.
	Traits store.Traits
}

// Resolver finds the file that a reference's URL names, or refuses it. It is called concurrently.
type Resolver func(ctx context.Context, url string) (Target, error)

// Target is a file that references may read.
type Target struct {
	Store store.Store
	Key   string
	// Name is for messages, and holds no secret.
	Name string
}

const (
	// knownTargetBytes bounds the memory of the targets that are remembered.
	knownTargetBytes = 32 << 20
	// targetBytes is about what one of them takes, apart from its names.
	targetBytes = 512
)

// knownTarget is a target with the version that it had when it was first opened.
type knownTarget struct {
	Target
	version store.Version
}

// EachURL calls visit at least once with the URL of each target, until it fails. It opens no target.
func (s *Store) EachURL(ctx context.Context, visit func(url string) error) error {
	seen := lru.New[string, bool](listedTargets, nil)
	return s.index.list(ctx, "", true, func(found item) error {
		_, repeated := seen.Get(found.url)
		if repeated || found.url == "" || ctx.Err() != nil {
			return ctx.Err()
		}
		seen.Put(found.url, true, 1)
		return visit(found.url)
	})
}

// openTarget opens the whole file that url names. Its error never matches fs.ErrNotExist.
func (s *Store) openTarget(ctx context.Context, url string, first store.Range) (store.Object, knownTarget, error) {
	target, known := s.known.Get(url)
	if !known {
		resolved, err := s.targets.Resolve(ctx, url)
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.New(err.Error())
		}
		if err != nil {
			return nil, target, err
		}
		target.Target = resolved
	}
	object, err := target.Store.Open(ctx, target.Key, first)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: the reference's target %s is missing", errs.ErrDamaged, target.Name)
	}
	if err != nil {
		return nil, target, err
	}
	if !known {
		target.version = object.Version()
		s.known.Put(url, target, targetBytes+len(url)+2*len(target.Name))
	}
	return object, target, nil
}

func (s *Store) openReference(ctx context.Context, r reference, first store.Range) (store.Object, error) {
	object, target, err := s.openTarget(ctx, r.url, r.inTarget(first))
	if err != nil {
		return nil, err
	}
	opened := &rangeObject{Object: object, offset: r.offset, size: r.size, version: r.version(object.Version())}
	switch {
	case r.size == wholeFile:
		opened.size = object.Size()
	case r.size > object.Size()-r.offset:
		err = fmt.Errorf("%w: the reference's target %s is truncated: it has %d bytes, and %d are needed at offset %d",
			errs.ErrDamaged, target.Name, object.Size(), r.size, r.offset)
	case target.version != "" && object.Version() != "" && object.Version() != target.version:
		// The offsets cannot be right for both versions.
		err = fmt.Errorf("the reference's target %s has %w", target.Name, errs.ErrChanged)
	}
	if err != nil {
		return nil, errors.Join(err, object.Close())
	}
	return opened, nil
}

// inTarget turns a hint for the referenced bytes into one for their target.
func (r reference) inTarget(first store.Range) store.Range {
	if r.size == wholeFile {
		return first
	}
	start := min(first.Offset, r.size)
	if start < 0 {
		start = max(r.size+start, 0)
	}
	length := r.size - start
	if first.Length > 0 {
		length = min(length, first.Length)
	}
	// A length of 0 would ask for all the rest of the target.
	return store.Range{Offset: r.offset + start, Length: max(length, 1)}
}

// rangeObject is a range of an open target.
type rangeObject struct {
	store.Object
	offset, size int64
	version      store.Version
}

func (o *rangeObject) Size() int64            { return o.size }
func (o *rangeObject) Version() store.Version { return o.version }

func (o *rangeObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	if off < 0 || int64(len(p)) > o.size-off {
		return io.ErrUnexpectedEOF
	}
	return o.Object.ReadAt(ctx, p, o.offset+off)
}

// EachLink visits the files that the references lead to, and opens none. The entry's Link is the file's name.
func (s *Store) EachLink(ctx context.Context, visit func(store.Store, store.Entry) error) error {
	return s.EachURL(ctx, func(url string) error {
		target, err := s.targets.Resolve(ctx, url)
		if err != nil {
			return nil // the read that needs it reports that
		}
		return visit(target.Store, store.Entry{Key: target.Key, Link: target.Name})
	})
}
