package zipstore

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// longestTarget is the longest path that a link is read for.
const longestTarget = 4 << 10

// checkNoLink refuses a key that is a symbolic link or lies behind one. Such an
// entry holds a path, which must pass neither for values nor for their absence.
func (d *directory) checkNoLink(key string) error {
	for ; d.links && key != "." && key != ""; key = path.Dir(key) {
		if e := d.entries[key]; e != nil && e.isLink() {
			return linkError(key)
		}
	}
	return nil
}

func linkError(key string) error {
	return fmt.Errorf("the zip entry %s is a symbolic link; unpack the archive, or make it with links followed: %w", key, errors.ErrUnsupported)
}

// mayHoldData reports whether a folder at key could be a node, or hold chunks of one.
func (d *directory) mayHoldData(key string) bool {
	for child := key; child != "."; child = path.Dir(child) {
		parent := path.Dir(child)
		isNode := slices.ContainsFunc(nodeDocuments, func(name string) bool { return d.entries[path.Join(parent, name)] != nil })
		isChunkFolder := strings.Trim(path.Base(child), "c0123456789.") == ""
		if (isNode || parent == ".") && (child == key || isChunkFolder) {
			return true
		}
	}
	return false
}

// leadsToFile reports whether the link at key is known to lead to a plain file of the archive.
func (d *directory) leadsToFile(ctx context.Context, key string) bool {
	link := &object{entry: d.entries[key], key: key}
	if link.checkReadable() != nil || link.Size() > longestTarget {
		return false
	}
	target := make([]byte, link.Size())
	if link.ReadAt(ctx, target, 0) != nil || path.IsAbs(string(target)) {
		return false
	}
	file := d.entries[path.Join(path.Dir(key), string(target))]
	return file != nil && !file.isLink()
}
