package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

func init() {
	define("locate", locate)
	define("discard", discard)
}

// site is an open location, which all the nodes that were reached from it share.
type site struct {
	at       *location.Location
	options  []zarr.Option
	writable bool

	// work ends the calls in flight when the site closes, and endLife then ends the location's own context.
	work             context.Context
	endWork, endLife context.CancelFunc
	// using is held shared by each call, and exclusively by Close.
	using sync.RWMutex

	// probing guards at.Store and at.Path, which location.Load may change until probed is set.
	probing sync.Mutex
	probed  bool
}

type locateArgs struct {
	Location []byte
	Writable bool
	Options  siteOptions
	// Environment is Python's, as NAME=value with a NUL after each.
	Environment []byte
}

// locate opens a location, and returns its handle.
func locate(ctx context.Context, _ *call, args locateArgs) (any, error) {
	opts, err := args.Options.forLocation()
	if err != nil {
		return nil, err
	}
	if err := adoptEnvironment(args.Environment); err != nil {
		return nil, err
	}
	// A writable zip needs its context until it is closed.
	life, endLife := context.WithCancel(context.Background())
	detach := context.AfterFunc(ctx, endLife)
	at, err := location.Open(life, string(args.Location), appendIf(opts, args.Writable, location.Writable())...)
	detach()
	if err != nil {
		endLife()
		return nil, err
	}
	s := &site{at: at, options: args.Options.forNodes(), writable: args.Writable, endLife: endLife}
	s.work, s.endWork = context.WithCancel(life)
	return map[string]any{"handle": newHandle(s), "deferred": s.deferred(), "pinned": s.pinned()}, nil
}

// deferred reports whether what is written is stored only later: in a zip by closing, and in a repository by a commit.
func (s *site) deferred() bool {
	s.probing.Lock()
	defer s.probing.Unlock()
	return s.writable && store.TraitsOf(s.at.Store).OneStep
}

// use runs f unless the site is closed, and keeps it open meanwhile. Closing cancels f's context.
func (s *site) use(ctx context.Context, f func(context.Context) (any, error)) (any, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.work, cancel)()
	var result any
	err := s.hold(func() (err error) {
		result, err = f(ctx)
		return err
	})
	return result, err
}

// hold is use for work whose context is s.work or derived from it.
func (s *site) hold(f func() error) error {
	s.using.RLock()
	defer s.using.RUnlock()
	if s.work.Err() != nil {
		return errClosed
	}
	err := f()
	if err != nil && s.work.Err() != nil {
		return errClosed
	}
	return err
}

func (s *site) checkWritable() error {
	if !s.writable {
		return fmt.Errorf(`%w: %s was opened with mode "r"; use "r+"`, zarr.ErrReadOnly, s.at)
	}
	return nil
}

// place returns the store, and the path in it of what lies below the location.
func (s *site) place(below string) (store.Store, string, error) {
	below, err := hierarchy.CleanPath(below)
	s.probing.Lock()
	defer s.probing.Unlock()
	return s.at.Store, keypath.Join(s.at.Path, below), err
}

// open opens the node at a path below the location.
func (s *site) open(ctx context.Context, below string) (zarr.Node, error) {
	below, err := hierarchy.CleanPath(below)
	if err != nil {
		return nil, err
	}
	opened, err := s.load(ctx, below)
	st, path, _ := s.place(below)
	if errors.Is(err, fs.ErrNotExist) {
		unfinished := hierarchy.CheckFinished(ctx, st, append(keypath.Ancestors(path), path)...)
		if errors.Is(unfinished, errs.ErrUnfinished) {
			err = fmt.Errorf("%w: %w", err, unfinished)
		}
	}
	return opened, checkFile(ctx, fileOf(st), err)
}

// load opens a node. The first call settles whether a remote location is a file, and other calls wait for that.
func (s *site) load(ctx context.Context, below string) (zarr.Node, error) {
	open := func(ctx context.Context, st store.Store, path string, opts ...zarr.Option) (zarr.Node, error) {
		return zarr.OpenNode(ctx, st, keypath.Join(path, below), opts...)
	}
	s.probing.Lock()
	if s.probed {
		s.probing.Unlock()
		opened, err := open(ctx, s.at.Store, s.at.Path, s.options...)
		return opened, errs.In(s.at.String(), err)
	}
	defer s.probing.Unlock()
	opened, err := location.Load(ctx, s.at, open, s.options...)
	s.probed = err == nil || errors.Is(err, fs.ErrNotExist)
	return opened, err
}

// foreignFile is the store of a file of another format, such as NetCDF or .npy.
type foreignFile interface {
	store.Store
	CheckUnchanged(context.Context) error
}

// fileOf returns nil unless a store is a foreignFile.
func fileOf(st store.Store) foreignFile {
	file, _ := store.As[foreignFile](st)
	return file
}

// checkFile returns the outcome of work that has read from a file, which may be nil, and has returned err.
// Other programs rewrite such files in place, and what was read is then wrong. Python hands it on
// at once, so the check cannot wait until the location is closed.
func checkFile(ctx context.Context, file foreignFile, err error) error {
	if file == nil {
		return err
	}
	changed := file.CheckUnchanged(ctx)
	if errors.Is(changed, errs.ErrChanged) {
		return fmt.Errorf("%w; open it again", changed)
	}
	return cmp.Or(err, changed)
}

// Close cancels the calls in flight, waits for them, and stores a zip. It never commits.
func (s *site) Close() error {
	if !s.writable {
		return s.end(s.at.Discard) // each read was checked, so a later change to the file is no failure
	}
	return s.end(s.at.Close)
}

func (s *site) end(how func() error) error {
	s.endWork()
	s.using.Lock()
	defer s.using.Unlock()
	defer s.endLife()
	if err := how(); errors.Is(err, location.ErrUncommitted) {
		return fmt.Errorf("%w; call commit(message) before closing, or close(discard=True)", err)
	} else if err != nil {
		return fmt.Errorf("close %s: %w", s.at, err)
	}
	return nil
}

// discard closes a site, and leaves a zip or a repository as it was.
func discard(_ context.Context, c *call, _ struct{}) (any, error) {
	s, err := lookup[*site](c.Handle)
	if err != nil {
		return nil, err
	}
	return nil, s.end(s.at.Discard)
}
