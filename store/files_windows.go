package store

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

type handle = windows.Handle

// wide returns p in the form that has no limit on its length.
func wide(p filePath) ([]uint16, error) {
	path := filepath.FromSlash(p.String())
	switch {
	case strings.HasPrefix(path, `\\?\`), strings.HasPrefix(path, `\\.\`):
	case strings.HasPrefix(path, `\\`):
		path = `\\?\UNC` + path[1:]
	default:
		path = `\\?\` + path
	}
	return windows.UTF16FromString(path)
}

// retryWhileDenied repeats call for a moment while it is denied, as happens while a
// file is being replaced or deleted, or a scanner has it open.
func retryWhileDenied(call func() error) error {
	for pause := time.Millisecond; ; pause *= 2 {
		err := call()
		denied := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION) ||
			errors.Is(err, windows.ERROR_DELETE_PENDING)
		if !denied || pause > 500*time.Millisecond {
			return err
		}
		time.Sleep(pause)
	}
}

// openPath shares the file in every way, so that it can be replaced while open.
func openPath(p filePath, access, disposition, flags uint32) (h handle, err error) {
	path, err := wide(p)
	if err != nil {
		return windows.InvalidHandle, err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	err = retryWhileDenied(func() error {
		h, err = windows.CreateFile(&path[0], access, share, nil, disposition, flags, 0)
		return err
	})
	return h, err
}

// openExisting opens a file or a folder.
func openExisting(p filePath, access uint32) (handle, error) {
	h, err := openPath(p, access, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
	if isAbsent(err) && isLink(p) {
		err = brokenLink(p.String())
	}
	return h, err
}

func (systemFiles) openRead(p filePath) (handle, error) {
	return openExisting(p, windows.GENERIC_READ)
}

const writerRights = windows.GENERIC_READ | windows.GENERIC_WRITE | windows.DELETE

func (systemFiles) create(p filePath, _ uint32) (handle, error) {
	return openPath(p, writerRights, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL)
}

func (systemFiles) openLock(p filePath) (handle, error) {
	return openPath(p, writerRights, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL)
}

func at(off uint64) *windows.Overlapped {
	return &windows.Overlapped{Offset: uint32(off), OffsetHigh: uint32(off >> 32)}
}

func (systemFiles) tryLock(h handle) (bool, error) {
	// Locks here bar reads, so TensorStore locks one byte far past any data.
	const lockedByte = 1<<64 - 2
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(h, flags, 0, 1, 0, at(lockedByte))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

func (systemFiles) stat(h handle) (fileInfo, error) {
	var st windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(h, &st)
	info := fileInfo{
		id:       fileID{uint64(st.VolumeSerialNumber), uint64(st.FileIndexHigh)<<32 | uint64(st.FileIndexLow)},
		size:     int64(st.FileSizeHigh)<<32 | int64(st.FileSizeLow),
		modified: st.LastWriteTime.Nanoseconds(),
		kind:     kindRegular,
	}
	if st.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		info.kind = kindFolder
	}
	return info, err
}

func (s systemFiles) statPath(p filePath) (fileInfo, error) {
	h, err := openPath(p, windows.FILE_READ_ATTRIBUTES, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
	if (isAbsent(err) || errors.Is(err, windows.ERROR_CANT_RESOLVE_FILENAME)) && isLink(p) {
		return fileInfo{kind: kindBrokenLink, link: true}, nil
	}
	if err != nil {
		return fileInfo{}, err
	}
	info, err := s.stat(h)
	_ = s.close(h) // nothing was written
	if err != nil {
		return fileInfo{}, err
	}
	info.link = isLink(p)
	return info, nil
}

// isLink reports whether p is a symbolic link or a junction.
func isLink(p filePath) bool {
	_, err := os.Readlink(p.String())
	return err == nil
}

func (systemFiles) readAt(h handle, p []byte, off int64) (int, error) {
	var n uint32
	err := windows.ReadFile(h, p[:min(len(p), maxTransfer)], &n, at(uint64(off)))
	if errors.Is(err, windows.ERROR_HANDLE_EOF) {
		return 0, nil
	}
	return int(n), err
}

func (systemFiles) writeAt(h handle, p []byte, off int64) (int, error) {
	var n uint32
	err := windows.WriteFile(h, p[:min(len(p), maxTransfer)], &n, at(uint64(off)))
	return int(n), err
}

// setAccess does nothing: a new file takes its rights from its folder.
func (systemFiles) setAccess(handle, access) error { return nil }

func (systemFiles) readACL(filePath) (string, error) { return "", nil }

// refresh does nothing: Windows has no such call.
func (systemFiles) refresh(filePath) error { return nil }

func (systemFiles) isLocal(p filePath) (bool, error) {
	volume, err := windows.UTF16PtrFromString(filepath.VolumeName(p.root) + `\`)
	if err != nil {
		return false, err
	}
	return windows.GetDriveType(volume) == windows.DRIVE_FIXED, nil
}

func (systemFiles) flush(h handle) error { return windows.FlushFileBuffers(h) }
func (systemFiles) sync(h handle) error  { return windows.FlushFileBuffers(h) }
func (systemFiles) close(h handle) error { return windows.CloseHandle(h) }

// rename asks for POSIX semantics, which replace a file that readers have open.
// File systems without them get the classic call.
func (systemFiles) rename(h handle, from, to filePath) error {
	source, err := wide(from)
	if err != nil {
		return err
	}
	target, err := wide(to)
	if err != nil {
		return err
	}
	// FILE_RENAME_INFO: flags and a root handle, a word each; then the name's
	// length in bytes, and the name.
	const word = unsafe.Sizeof(h)
	info := make([]byte, 2*word, 2*int(word)+4+2*len(target))
	binary.LittleEndian.PutUint32(info, windows.FILE_RENAME_REPLACE_IF_EXISTS|windows.FILE_RENAME_POSIX_SEMANTICS)
	info = binary.LittleEndian.AppendUint32(info, uint32(2*(len(target)-1)))
	for _, unit := range target {
		info = binary.LittleEndian.AppendUint16(info, unit)
	}
	return retryWhileDenied(func() error {
		if windows.SetFileInformationByHandle(h, windows.FileRenameInfoEx, &info[0], uint32(len(info))) == nil {
			return nil
		}
		return windows.MoveFileEx(&source[0], &target[0], windows.MOVEFILE_REPLACE_EXISTING)
	})
}

func onPath(p filePath, call func(*uint16) error) error {
	path, err := wide(p)
	if err != nil {
		return err
	}
	return call(&path[0])
}

func (systemFiles) remove(p filePath) error {
	// A link to a folder is itself a folder, which DeleteFile refuses.
	if isLink(p) && onPath(p, windows.RemoveDirectory) == nil {
		return nil
	}
	return retryWhileDenied(func() error { return onPath(p, windows.DeleteFile) })
}

func (systemFiles) makeFolder(p filePath) error {
	return retryWhileDenied(func() error {
		return onPath(p, func(path *uint16) error { return windows.CreateDirectory(path, nil) })
	})
}

func (systemFiles) removeFolder(p filePath) error {
	// RemoveDirectory would remove a link to a folder, however full.
	if info, err := os.Lstat(p.String()); err != nil || info.Mode().Type() != fs.ModeDir {
		return windows.ERROR_DIRECTORY
	}
	return onPath(p, windows.RemoveDirectory)
}

// syncFolder does nothing: Windows has no such call, and NTFS journals names.
func (systemFiles) syncFolder(filePath) error { return nil }

// isAbsent reports whether err, from files, says that nothing is at a path. An
// unreachable share, which fs.ErrNotExist would match, does not.
func isAbsent(err error) bool {
	return errors.Is(err, windows.ERROR_FILE_NOT_FOUND) || errors.Is(err, windows.ERROR_PATH_NOT_FOUND) ||
		errors.Is(err, windows.ERROR_DIRECTORY)
}

func absolute(dir string) (string, error) { return filepath.Abs(dir) }

// isFileName reports whether the system takes key as a plain relative path.
func isFileName(key string) bool { return !strings.ContainsAny(key, `\:`) && filepath.IsLocal(key) }

// isStale reports whether an open file was removed by another machine.
func isStale(error) bool { return false }
