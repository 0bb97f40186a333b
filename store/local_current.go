package store

import "runtime"

// IsCurrent reports whether the key is known to still have this version, for less
// than it costs to open it again. It is false once the object is closed.
//
// It is always false where an open file is in the way of those who remove its
// folder, or where a stat may be answered from a cache: on Windows, and on a network.
func (o *localObject) IsCurrent() bool {
	l := o.store
	if runtime.GOOS == "windows" || !l.isLocal(l.at(o.key), o.info.id.device) {
		return false
	}
	info, err := l.files.statPath(l.at(o.key))
	// No other file can have had the inode if this one was open all the while.
	return err == nil && info.id == o.info.id && info.size == o.info.size && info.modified == o.info.modified && !o.closed.Load()
}
