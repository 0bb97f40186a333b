package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// This file decides when the system's answer about a name can be believed. "No
// such file" is also what it says behind a broken link, below a root that has
// been moved or unmounted, and from the outdated cache of a network file system.

var errRootGone = errors.New("the store's folder has been moved, removed or unmounted since it was first used")

// brokenLink describes the link at path. It does not match fs.ErrNotExist.
func brokenLink(path string) error {
	target, _ := os.Readlink(path) // only for the message
	return fmt.Errorf("%s is a broken symbolic link to %q", path, target)
}

// isGone reports whether err only says that a file is no longer there.
func isGone(err error) bool { return isAbsent(err) || isStale(err) }

// ReadLink returns what the symbolic link at key points to, or "" if no link is
// there. The empty key stands for the store's own folder.
func (l *LocalStore) ReadLink(ctx context.Context, key string) (string, error) {
	path, err := l.folderPath(ctx, key)
	if err != nil {
		return "", err
	}
	if key == "" {
		path = l.bareRoot()
	}
	info, err := l.files.statPath(path)
	if err != nil && !isAbsent(err) {
		return "", path.fail("stat", err)
	}
	if !info.link {
		return "", nil
	}
	return os.Readlink(path.String())
}

// bareRoot is the root without the final separator, which would follow a link.
func (l *LocalStore) bareRoot() filePath { return filePath{root: trimSeparators(l.root)} }

// trimSeparators drops the separators that end path, unless it is a volume's root.
func trimSeparators(path string) string {
	trimmed := strings.TrimRightFunc(path, func(r rune) bool { return r == '/' || r == filepath.Separator })
	if trimmed == filepath.VolumeName(path) {
		return path
	}
	return trimmed
}

// noteRoot remembers the root folder, once something has been found or put in it.
func (l *LocalStore) noteRoot() {
	if l.rootID.Load() != nil {
		return
	}
	if info, err := l.files.statPath(l.at("")); err == nil {
		id := info.id
		l.rootID.Store(&id)
	}
}

// isLocal reports whether folder, which lies on device, is on a file system that
// never answers from an outdated cache.
func (l *LocalStore) isLocal(folder filePath, device uint64) bool {
	l.devicesMu.RLock()
	local, known := l.localDevices[device]
	l.devicesMu.RUnlock()
	if known {
		return local
	}
	local, err := l.files.isLocal(folder)
	if err != nil {
		return false // the careful way is right everywhere
	}
	l.devicesMu.Lock()
	defer l.devicesMu.Unlock()
	l.localDevices[device] = local
	return local
}

// statFresh is statPath for a file whose folder is local or has just been
// refreshed. Only opening a file makes NFS fetch its attributes again.
func (l *LocalStore) statFresh(path filePath, local bool) (fileInfo, error) {
	named, err := l.files.statPath(path)
	if err != nil || local || named.kind != kindRegular {
		return named, err
	}
	h, err := l.files.openRead(path)
	if errors.Is(err, fs.ErrPermission) {
		return named, nil // a file that cannot be read can still be replaced
	}
	if err != nil {
		return fileInfo{}, err
	}
	opened, err := l.files.stat(h)
	_ = l.files.close(h) // nothing was written
	opened.link = named.link
	return opened, err
}

// find is statPath, except that an error for which isAbsent holds is definite.
func (l *LocalStore) find(path filePath) (fileInfo, error) {
	info, err := l.files.statPath(path)
	if !isGone(err) {
		return info, err
	}
	lookAgain, cause := l.checkAbsent(path.key)
	if cause != nil {
		return info, cause
	}
	if lookAgain {
		return l.files.statPath(path)
	}
	return info, err
}

// checkAbsent is called when nothing was found at key, and returns an error if
// that is because the way there is broken. lookAgain is true if the answer may
// have come from a cache, which has now been refreshed. Where the key's folder
// exists on a local disk, it costs one system call.
func (l *LocalStore) checkAbsent(key string) (lookAgain bool, err error) {
	dir := parentKey(key)
	info, err := l.files.statPath(l.at(dir))
	for isGone(err) && dir != "" {
		dir = parentKey(dir)
		info, err = l.files.statPath(l.at(dir))
	}
	switch {
	case isGone(err):
		return false, l.checkAbsentRoot()
	case err != nil:
		return false, err
	case info.kind == kindBrokenLink:
		return false, brokenLink(l.at(dir).String())
	case info.kind != kindFolder:
		return false, nil
	case dir == "" && l.isBareMountPoint(info.id):
		return false, errRootGone
	case l.isLocal(l.at(dir), info.id.device):
		return false, nil
	}
	return true, l.refreshDown(dir, key)
}

// refreshDown refreshes dir, and then each folder on the way from it to key.
func (l *LocalStore) refreshDown(dir, key string) error {
	for {
		err := l.files.refresh(l.at(dir))
		if isGone(err) {
			return nil
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		if dir == parentKey(key) {
			return nil
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(key[len(dir):], "/"), "/")
		dir = childKey(dir, name)
	}
}

// checkAbsentRoot returns an error unless the root has yet to be made.
func (l *LocalStore) checkAbsentRoot() error {
	for path := l.bareRoot(); path.root != ""; {
		info, err := l.files.statPath(path)
		if err == nil && info.kind == kindBrokenLink {
			return brokenLink(path.root)
		}
		parent, _ := filepath.Split(path.root) // Dir would clean away ".."
		if !isAbsent(err) || parent == path.root {
			break
		}
		path.root = trimSeparators(parent)
	}
	if l.rootID.Load() != nil {
		return errRootGone
	}
	return nil
}

// isBareMountPoint reports whether the root, which has the given id, is an empty
// folder in place of the one that was in use. Another folder that holds
// something is accepted, since mounting a disk again may change its id.
func (l *LocalStore) isBareMountPoint(id fileID) bool {
	known := l.rootID.Load()
	if known == nil || *known == id {
		return false
	}
	names, err := l.files.names(l.at(""))
	if err == nil && len(names) == 0 {
		return true
	}
	l.rootID.Store(nil)
	l.noteRoot()
	return false
}
