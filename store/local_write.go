package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A change to KEY uses TensorStore's lock file, so the two exclude each other:
//
//  1. Open KEY.__lock, creating it if need be, and lock that open file.
//  2. Confirm that the path still names that file. If not, its last holder has
//     renamed or removed it: start again.
//  3. Check the condition against KEY, which nobody else may now change.
//  4. Write the value into a temporary file beside KEY, made with O_EXCL. A
//     staged value does this first, and so holds no lock while it grows.
//  5. Give that file the permissions of the old one, sync it, rename it over
//     KEY, and sync the folder. Writers share that last sync: see local_sync.go.
//  6. Remove KEY.__lock, and only then close it.
//
// An NFS client answers steps 2 and 3 from its cache, which keeps a folder's
// names, absent ones included, until it sees the folder change: see "Directory
// entry caching" in nfs(5). So once it has the lock, a writer opens the folder,
// which fetches the folder's attributes and drops outdated names. It then looks
// at the lock and at KEY by opening them, which fetches their own attributes.
// The value never goes into the lock file: TensorStore publishes that very file
// by renaming it, so whoever is wrong about its name would damage an object.
//
// On a local disk step 2 cannot be wrong, and a second file would nearly double
// the cost of a small write. There, a lock file that the writer itself created,
// that is still empty and that has the right permissions serves as the temporary
// file, and the rename also retires the lock. No file is ever truncated.
//
// The locks of a writer that dies free themselves. The next writer of the key
// takes over its lock file and removes it. Temporary files are numbered from 0
// and held as in steps 1 and 2, so that the next writer who needs one finds the
// abandoned ones without listing the folder.

// Put implements [Writer].
func (l *LocalStore) Put(ctx context.Context, key string, value []byte, cond Condition) error {
	if _, err := l.path(ctx, key); err != nil {
		return err
	}
	lock, err := l.lock(ctx, key)
	if err != nil {
		return err
	}
	return lock.release(lock.put(ctx, value, cond))
}

// put does steps 3 to 5 for the holder of a key's lock.
func (f *heldFile) put(ctx context.Context, value []byte, cond Condition) error {
	old, err := f.check(cond)
	if err != nil {
		return err
	}
	if old.kind == kindRegular {
		if err := errors.Join(f.store.addACL(&old, f.target()), f.store.addACL(&f.info, f.path)); err != nil {
			return err
		}
	}
	isUnused := f.local && f.created && f.info.size == 0
	if isUnused && (old.kind != kindRegular || old.access == f.info.access) {
		return f.writeAndPublish(ctx, value, old)
	}
	temporary, err := f.store.temporary(ctx, f.path.key, permissionsBeside(old))
	if err != nil {
		return err
	}
	return temporary.release(temporary.writeAndPublish(ctx, value, old))
}

// addACL completes the description of the file at path.
func (l *LocalStore) addACL(info *fileInfo, path filePath) (err error) {
	if info.kind != kindRegular {
		return nil
	}
	info.access.acl, err = l.files.readACL(path)
	if err != nil && !isGone(err) {
		return path.fail("read the permissions of", err)
	}
	return nil
}

// permissionsBeside returns the permissions for a temporary file that will
// replace old. Whoever opens a file may read it later whatever its permissions
// become, so it starts out private.
func permissionsBeside(old fileInfo) uint32 {
	if old.kind == kindRegular {
		return private
	}
	return ordinary
}

// Delete implements [Writer]. If key is a symbolic link, it removes the link,
// even one to a folder. An unconditional delete also removes the folders that
// it leaves empty, but never the root, one behind a link, or one that is more
// private than its parent.
func (l *LocalStore) Delete(ctx context.Context, key string, cond Condition) error {
	path, err := l.path(ctx, key)
	if err != nil {
		return err
	}
	// An absent key needs no lock, and no folders made to hold one.
	info, err := l.find(path)
	if err != nil && !isAbsent(err) {
		return path.fail("stat", err)
	}
	if !info.isObject() && !info.link {
		return cond.check(key, false, "")
	}
	lock, err := l.lock(ctx, key)
	if err != nil {
		return err
	}
	if err := lock.release(lock.delete(cond)); err != nil {
		return err
	}
	// A condition means that there are other writers. Ours make a vanished
	// folder again, but those of other libraries would fail.
	if cond == (Condition{}) {
		l.tidy(parentKey(key))
	}
	return nil
}

// delete removes the object for the holder of a key's lock.
func (f *heldFile) delete(cond Condition) error {
	if _, err := f.check(cond); err != nil {
		return err
	}
	queue := f.store.joinQueue(f.folder())
	if err := f.store.files.remove(f.target()); err != nil && !isAbsent(err) {
		queue.leave()
		return f.target().fail("delete", err)
	}
	return queue.commit()
}

// tidy removes dir and its parents while they are empty. A folder in which
// someone is writing holds a lock file, so it stays. So does one that keeps out
// readers whom its parent lets in, since it would be made again without that.
func (l *LocalStore) tidy(dir string) {
	if dir == "" {
		return
	}
	perms := make([]uint32, 0, 8) // of dir and each folder above it, up to the root
	for folder := dir; ; folder = parentKey(folder) {
		info, err := l.files.statPath(l.at(folder))
		if err != nil || (info.link && folder != "") {
			return
		}
		perms = append(perms, info.access.perm)
		if folder == "" {
			break
		}
	}
	const othersMayRead = 0o055
	for i := 0; dir != ""; i++ {
		isMorePrivate := perms[i+1]&^perms[i]&othersMayRead != 0
		if isMorePrivate || l.files.removeFolder(l.at(dir)) != nil {
			return
		}
		dir = parentKey(dir)
	}
}

// check does step 3 for the holder of a key's lock, and describes what the key has.
func (f *heldFile) check(cond Condition) (fileInfo, error) {
	info, err := f.store.statFresh(f.target(), f.local)
	if err != nil && !isAbsent(err) {
		return info, f.target().fail("stat", err)
	}
	var version Version
	if cond.IfVersion != "" {
		version = info.version()
	}
	return info, cond.check(f.path.key, info.isObject(), version)
}

func (f *heldFile) writeAt(p []byte, off int64) (done int, err error) {
	for done < len(p) {
		n, err := f.store.files.writeAt(f.file, p[done:], off+int64(done))
		done += n
		if err == nil && n == 0 {
			err = io.ErrShortWrite
		}
		if err != nil {
			return done, f.target().fail("write", err)
		}
	}
	return done, nil
}

func (f *heldFile) writeAndPublish(ctx context.Context, value []byte, old fileInfo) error {
	if _, err := f.writeAt(value, 0); err != nil {
		return err
	}
	return f.publish(ctx, old)
}

// publish does step 5. old is the file that is replaced, if there is one.
func (f *heldFile) publish(ctx context.Context, old fileInfo) error {
	l := f.store
	if old.kind == kindRegular && old.access != f.info.access {
		if err := l.files.setAccess(f.file, old.access); err != nil {
			return f.target().fail("keep the permissions of", err)
		}
	}
	var err error
	switch {
	case l.sync:
		err = l.files.sync(f.file)
	case !f.local:
		// Other machines must never see the name before the bytes, and a
		// server reports a full disk only when it is sent them.
		err = l.files.flush(f.file)
	}
	if err != nil {
		return f.target().fail("sync", err)
	}
	if err := l.syncWayTo(f.folder()); err != nil {
		return err
	}
	queue := l.joinQueue(f.folder())
	err = l.files.rename(f.file, f.path, f.target())
	if err != nil && l.removeEmptyTree(f.path.key) {
		err = l.files.rename(f.file, f.path, f.target())
	}
	if err != nil {
		queue.leave()
		return f.target().fail("replace", err)
	}
	f.published = true
	l.noteRoot()
	if old.isObject() {
		// The old file's blocks are now free. Without a journal, the disk could
		// give them to another file while the old name still leads to them.
		return queue.commit()
	}
	return queue.commitInBatch(ctx)
}

// removeEmptyTree clears the way for an object at key, if a folder is there
// that holds only folders.
func (l *LocalStore) removeEmptyTree(key string) bool {
	path := l.at(key)
	if info, err := os.Lstat(path.String()); err != nil || !info.IsDir() {
		return false
	}
	names, _ := l.files.names(path) // if this fails, so does removeFolder
	for _, name := range names {
		if !l.removeEmptyTree(childKey(key, name)) {
			return false
		}
	}
	return l.files.removeFolder(path) == nil
}

// makeFolders makes dir and its missing parents, durably.
func (l *LocalStore) makeFolders(dir string) error {
	dir = strings.TrimRight(filepath.FromSlash(dir), string(filepath.Separator))
	parent, _ := filepath.Split(dir) // Dir would clean away ".."
	path := filePath{root: dir}
	err := l.makeFolder(path)
	if errors.Is(err, fs.ErrNotExist) && len(parent) < len(dir) && parent != "" {
		if err := l.makeFolders(parent); err != nil {
			return err
		}
		err = l.makeFolder(path)
	}
	return err
}
