package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
	"time"
)

// folder is the files below a local folder. No symbolic link leads out of it, even one that is made while it is used.
// It finds the folder anew for each call, so that one which has been replaced is followed.
type folder struct {
	dir  string
	warn func(message string)
}

// inRoot calls one method of the folder's [os.Root].
func inRoot[T any](f folder, name string, call func(*os.Root, string) (T, error)) (result T, err error) {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return result, fmt.Errorf("the served folder is gone: %v", err) //nolint:errorlint // its files must not count as absent
	}
	defer root.Close()
	result, err = call(root, name)
	// The error for a link that leaves the root has no exported name, and is the only one that is not the system's.
	var errno syscall.Errno
	if _, isPath := errors.AsType[*fs.PathError](err); isPath && !errors.As(err, &errno) {
		err = fmt.Errorf("%w: a symbolic link is absolute, or leaves the served folder", fs.ErrPermission)
	}
	return result, err
}

func (f folder) Stat(name string) (fs.FileInfo, error)  { return inRoot(f, name, (*os.Root).Stat) }
func (f folder) Lstat(name string) (fs.FileInfo, error) { return inRoot(f, name, (*os.Root).Lstat) }
func (f folder) ReadLink(name string) (string, error)   { return inRoot(f, name, (*os.Root).Readlink) }

func (f folder) Open(name string) (fs.File, error) {
	file, _, err := f.openFile(name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// openFile opens a regular file or a folder. It does not wait for the writer of a pipe.
func (f folder) openFile(name string) (*os.File, fs.FileInfo, error) {
	file, err := inRoot(f, name, func(root *os.Root, name string) (*os.File, error) {
		return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	})
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		err = fmt.Errorf("%w: it is no regular file", fs.ErrPermission)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// ReadDir leaves out hidden names, and with a warning the symbolic links that cannot be followed.
func (f folder) ReadDir(name string) ([]fs.DirEntry, error) {
	file, _, err := f.openFile(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		if isHidden(entry.Name()) && !isDocument(entry.Name()) {
			return true
		}
		if entry.Type()&fs.ModeSymlink == 0 {
			return false
		}
		link := path.Join(name, entry.Name())
		cause := f.checkLink(link)
		if cause != nil {
			f.warn(fmt.Sprintf("%s is left out: %v", link, cause))
		}
		return cause != nil
	}), err
}

func (f folder) checkLink(link string) error {
	target, err := f.Stat(link)
	if err != nil {
		return err
	}
	for dir := link; dir != "."; {
		dir = path.Dir(dir)
		if above, err := f.Stat(dir); err == nil && os.SameFile(above, target) {
			return errors.New("it is a symbolic link to a folder that it lies in")
		}
	}
	return nil
}

// clockTick is longer than the step of a file system's times.
const clockTick = 20 * time.Millisecond

// content returns a regular file in the form that lets the kernel send it.
func (f folder) content(key string) (*content, error) {
	file, info, err := f.openFile(key)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, errors.Join(fs.ErrNotExist, file.Close())
	}
	// A later file may get this one's number, but once the clock has moved, not its time too.
	if age := time.Since(info.ModTime()); age >= 0 && age < clockTick {
		time.Sleep(clockTick - age)
	}
	identity := fmt.Appendf(nil, "%d %d %d", fileNumber(info), info.Size(), info.ModTime().UnixNano())
	return &content{file, info.Size(), etagOf(identity), func() { _ = file.Close() }}, nil
}
