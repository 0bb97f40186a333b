package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
)

// lockSuffix ends the names of a key's lock file and of its temporary files.
const lockSuffix = ".__lock"

// maxTransfer keeps one read or write under the limit of every system.
const maxTransfer = 1 << 30

var (
	errFolder     = fmt.Errorf("it is a folder, so the %w", fs.ErrNotExist)
	errNotRegular = fmt.Errorf("it is not a regular file: %w", fs.ErrInvalid)
)

// files is the operating system as LocalStore uses it. Tests replace it to make
// operations fail. Errors are the system's own, without a path.
type files interface {
	// openRead gives the error of brokenLink for a link whose target is missing.
	openRead(p filePath) (handle, error)
	// create makes p and opens it for writing. It fails if anything is there.
	create(p filePath, perm uint32) (handle, error)
	// openLock opens a file that exists, so that it can be locked.
	openLock(p filePath) (handle, error)
	// tryLock takes the file's lock unless it is held. Closing frees it.
	tryLock(h handle) (bool, error)
	stat(h handle) (fileInfo, error)
	// statPath follows links, and describes a broken one as kindBrokenLink. With an
	// error it returns the zero fileInfo.
	statPath(p filePath) (fileInfo, error)
	readAt(h handle, p []byte, off int64) (int, error)
	writeAt(h handle, p []byte, off int64) (int, error)
	// readACL returns the POSIX access control list of p, or "" if it has none.
	readACL(p filePath) (string, error)
	// setAccess gives a file as much of a as is allowed, and never opens it to
	// more users than a would.
	setAccess(h handle, a access) error
	// flush sends what was written to the file's server, if it has one.
	flush(h handle) error
	sync(h handle) error
	close(h handle) error
	// rename moves from, which is open as h, over to.
	rename(h handle, from, to filePath) error
	remove(p filePath) error
	makeFolder(p filePath) error
	// removeFolder removes only an empty folder.
	removeFolder(p filePath) error
	syncFolder(p filePath) error
	names(p filePath) ([]string, error)
	// isLocal reports whether the folder p is on a file system that is known
	// never to answer from an outdated cache.
	isLocal(p filePath) (bool, error)
	// keepsInodes reports whether the files below the folder p keep their inode numbers while they are closed.
	keepsInodes(p filePath) bool
	// refresh drops the outdated names that are cached for the folder p.
	refresh(p filePath) error
}

// systemFiles implements files, in a source file for each system.
type systemFiles struct{}

func (systemFiles) names(p filePath) ([]string, error) {
	dir, err := os.Open(p.String())
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	names, err := dir.Readdirnames(-1)
	_ = dir.Close() // nothing was written
	return names, errors.Unwrap(err)
}

// filePath is a path in parts, so that naming a file allocates nothing.
type filePath struct {
	root   string // ends in a separator, unless key is empty
	key    string
	suffix string
}

func (p filePath) String() string { return p.root + p.key + p.suffix }

func (p filePath) fail(op string, err error) error {
	return &fs.PathError{Op: op, Path: p.String(), Err: err}
}

type fileKind uint8

const (
	kindAbsent fileKind = iota
	kindRegular
	kindFolder
	kindBrokenLink
	kindOther
)

// fileID tells a file from every other that exists at the same time.
type fileID struct{ device, inode uint64 }

// access says who may use a file. It is zero on Windows.
type access struct {
	perm, owner, group uint32
	// acl is the encoded access control list. stat and statPath leave it empty.
	acl string
}

type fileInfo struct {
	id       fileID
	size     int64
	modified int64
	access   access
	kind     fileKind
	link     bool // the path's last element is a symbolic link
}

func (i fileInfo) isObject() bool { return i.kind != kindAbsent && i.kind != kindFolder }

// version leaves out the device number, which differs between the clients of a
// network file system and may change at a reboot. Writers rename within a folder,
// so the files that a key has in turn share a device, and the inode tells them apart.
func (i fileInfo) version() Version {
	var buf [3 * 14]byte
	b := buf[:0]
	for _, n := range [...]uint64{i.id.inode, uint64(i.size), uint64(i.modified)} {
		b = append(strconv.AppendUint(b, n, 32), '-')
	}
	return Version(b[:len(b)-1])
}
