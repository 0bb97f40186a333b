package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

// LocalStore keeps each object as a file below one folder. It is a [Writer], a
// [Stager] and a [Lister].
//
// Writers to one key exclude each other across goroutines and processes,
// TensorStore's included. A key with an element that ends in ".__lock" is
// refused, since such files are the locks. On Lustre mounted with noflock, writes fail.
//
// A killed writer leaves the old object, and perhaps files whose names end in ".__lock".
// Listings hide them. They go when the key is next written in the same way, when its
// node is deleted, or with [LocalStore.RemoveAbandoned].
//
// A write of several chunks syncs each folder once, before it returns. A sync that
// fails is the error of every write that relied on it.
//
// A file's version is its inode, size and time of modification. So it is the same on
// every client of NFS or Lustre, and after a reboot. On a FUSE mount, where inodes
// do not last, a listing goes by the size and the time alone.
//
// A file that is replaced keeps its permission bits and, where the system allows,
// its owner, group and POSIX access control list. If its group cannot be kept,
// it is opened to nobody new.
//
// Symbolic links are followed, and a broken one is an error. Writing to a key that is a
// link replaces the link. Deleting or overwriting a node removes the links in it,
// never what they lead to, and is refused if the node is itself a link.
//
// Once the store has used its folder, it is an error for
// that folder to be gone: to begin again after removing it, make a new store.
type LocalStore struct {
	root    string // absolute, and ends in a separator
	rootErr error  // why the root cannot be used
	sync    bool
	files   files
	syncs   folderSyncs

	rootID atomic.Pointer[fileID] // nil until the root is known to exist

	devicesMu    sync.RWMutex
	localDevices map[uint64]bool // the answers of files.isLocal
}

// LocalOption changes how [Local] works.
type LocalOption func(*localOptions)

type localOptions struct{ noSync bool }

// NoSync makes writes return without waiting for the disk. They stay atomic if
// the program is killed, but a power cut may lose them or leave files empty.
func NoSync() LocalOption { return func(o *localOptions) { o.noSync = true } }

// Local returns the store in the folder dir, which the first write creates if
// need be. A relative dir is resolved now. If dir is a URL, every request fails
// with [fs.ErrInvalid]: package location opens those.
func Local(dir string, opts ...LocalOption) *LocalStore {
	var o localOptions
	for _, opt := range opts {
		opt(&o)
	}
	l := &LocalStore{sync: !o.noSync, files: systemFiles{}, localDevices: map[uint64]bool{}}
	if l.sync {
		l.syncs.queues = map[string]*syncQueue{}
		l.syncs.made = map[string]bool{}
	}
	l.root, l.rootErr = absolute(dir)
	if l.rootErr == nil && strings.IndexByte(dir, 0) >= 0 {
		l.rootErr = fmt.Errorf("folder %q: %w", dir, fs.ErrInvalid)
	}
	if scheme := urlScheme(dir); scheme != "" {
		// The rest of the URL may hold a password.
		l.rootErr = fmt.Errorf("%w: a local folder is needed, not a URL that begins with %s://", fs.ErrInvalid, scheme)
	}
	if l.rootErr == nil && !os.IsPathSeparator(l.root[len(l.root)-1]) {
		l.root += string(os.PathSeparator)
	}
	return l
}

// urlScheme returns "" for a path. One letter before the colon is a drive of Windows.
func urlScheme(text string) string {
	scheme, _, found := strings.Cut(text, "://")
	if !found || len(scheme) < 2 || strings.ContainsAny(scheme, `/\`) {
		return ""
	}
	return scheme
}

// Traits says how the store is best used.
func (l *LocalStore) Traits() Traits {
	traits := Traits{MergeGap: 8 << 10, VersionsRecur: true, Links: true, Folder: l.root}
	if l.sync {
		traits.Writes = 32 // waiting writers share one commit of the journal
	}
	return traits
}

// path checks a request for key, and returns where the key's file is.
func (l *LocalStore) path(ctx context.Context, key string) (filePath, error) {
	if l.rootErr != nil {
		return filePath{}, l.rootErr
	}
	if err := checkRequest(ctx, key); err != nil {
		return filePath{}, err
	}
	if strings.HasSuffix(key, lockSuffix) || strings.Contains(key, lockSuffix+"/") {
		return filePath{}, fmt.Errorf("%w %q: names that end in %s are for locks", ErrInvalidKey, key, lockSuffix)
	}
	if !isFileName(key) {
		return filePath{}, fmt.Errorf("%w %q: this system has no such file name", ErrInvalidKey, key)
	}
	return l.at(key), nil
}

// folderPath is path for a folder, which may be the root.
func (l *LocalStore) folderPath(ctx context.Context, dir string) (filePath, error) {
	if dir == "" {
		return l.at(""), errors.Join(l.rootErr, ctx.Err())
	}
	return l.path(ctx, dir)
}

func (l *LocalStore) at(key string) filePath { return filePath{root: l.root, key: key} }

// Open implements [Store]. A folder is not an object, so it counts as absent. A
// broken symbolic link anywhere on the way to the key is an error, since it
// stands for data that is gone.
func (l *LocalStore) Open(ctx context.Context, key string, _ Range) (Object, error) {
	path, err := l.path(ctx, key)
	if err != nil {
		return nil, err
	}
	h, err := l.files.openRead(path)
	if isGone(err) {
		lookAgain, cause := l.checkAbsent(key)
		if cause != nil {
			return nil, path.fail("open", definite(cause))
		}
		if lookAgain {
			h, err = l.files.openRead(path)
		}
	}
	if err != nil {
		return nil, path.fail("open", definite(err))
	}
	info, err := l.files.stat(h)
	switch {
	case err != nil:
	case info.kind == kindRegular:
		l.noteRoot()
		return &localObject{store: l, key: key, file: h, info: info}, nil
	case info.kind == kindFolder:
		err = errFolder
	default:
		err = errNotRegular
	}
	_ = l.files.close(h) // nothing was written
	return nil, path.fail("open", err)
}

// definite returns an error that matches fs.ErrNotExist just when err says that
// nothing is at a path.
func definite(err error) error {
	switch {
	case isAbsent(err):
		return fs.ErrNotExist
	case os.IsNotExist(err):
		return fmt.Errorf("%v", err) //nolint:errorlint // hides a match that is not definite
	}
	return err
}

// localObject is an open file. Writers replace files and never change them, so
// it stays readable after its key is rewritten.
type localObject struct {
	store  *LocalStore
	key    string
	file   handle
	info   fileInfo
	closed atomic.Bool
}

func (o *localObject) Size() int64      { return o.info.size }
func (o *localObject) Version() Version { return o.info.version() }

func (o *localObject) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := checkRead(ctx, o.key, o.info.size, off, len(p)); err != nil {
		return err
	}
	if o.closed.Load() {
		return o.fail("read", fs.ErrClosed)
	}
	for len(p) > 0 {
		n, err := o.store.files.readAt(o.file, p, off)
		if (err == nil && n == 0) || isStale(err) {
			err = ErrConflict // cut short in place, or replaced from another machine
		}
		if err != nil {
			return o.fail("read", err)
		}
		p, off = p[n:], off+int64(n)
	}
	return nil
}

func (o *localObject) Close() error {
	if o.closed.Swap(true) {
		return nil
	}
	if err := o.store.files.close(o.file); err != nil {
		return o.fail("close", err)
	}
	return nil
}

func (o *localObject) fail(op string, err error) error {
	return o.store.at(o.key).fail(op, err)
}
