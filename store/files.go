package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
)

// lockSuffix ends the name of the file in which a key's next value is written.
const lockSuffix = ".__lock"

var (
	errFolder     = fmt.Errorf("it is a folder, so the %w", fs.ErrNotExist)
	errBrokenLink = errors.New("it is a symbolic link to nothing")
	errNotRegular = errors.New("it is not a regular file")
)

// files is the operating system as LocalStore uses it. Tests replace it to make
// operations fail. Errors are the system's own, without a path.
type files interface {
	// openRead gives errBrokenLink for a link whose target is missing.
	openRead(p filePath) (handle, error)
	// openLock opens p for writing. It creates p, and never truncates it.
	openLock(p filePath) (handle, error)
	// tryLock takes the file's lock unless it is held. Closing frees it.
	tryLock(h handle) (bool, error)
	stat(h handle) (fileInfo, error)
	// statPath follows links, and describes a broken one as kindOther.
	statPath(p filePath) (fileInfo, error)
	readAt(h handle, p []byte, off int64) (int, error)
	writeAt(h handle, p []byte, off int64) (int, error)
	truncate(h handle) error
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
	kindOther fileKind = iota
	kindRegular
	kindFolder
)

// fileID tells a file from every other that exists at the same time.
type fileID struct{ device, inode uint64 }

type fileInfo struct {
	id       fileID
	size     int64
	modified int64
	kind     fileKind
	link     bool // the path's last element is a symbolic link
}

func (i fileInfo) version() Version {
	var buf [4 * 14]byte
	b := buf[:0]
	for _, n := range [...]uint64{i.id.device, i.id.inode, uint64(i.size), uint64(i.modified)} {
		b = append(strconv.AppendUint(b, n, 32), '-')
	}
	return Version(b[:len(b)-1])
}
