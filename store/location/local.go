package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/zipstore"
)

func (s *settings) openFileURL(ctx context.Context, rest string) (*Location, error) {
	host, escaped, _ := strings.Cut(rest, "/")
	if host != "" && host != "localhost" {
		return nil, fmt.Errorf("%w: a file URL takes an absolute path, as in file:///data/x.zarr", ErrInvalid)
	}
	path, err := url.PathUnescape(escaped)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if filepath.VolumeName(path) == "" {
		path = "/" + path
	}
	return s.openLocal(ctx, path)
}

func (s *settings) openLocal(ctx context.Context, text string) (*Location, error) {
	if text == "" {
		return nil, fmt.Errorf("%w: it is empty", ErrInvalid)
	}
	node, err := absolute(text)
	if err != nil {
		return nil, err
	}
	if isDocument(filepath.Base(node)) {
		node = filepath.Dir(node)
	}
	existing, info, err := nearestExisting(node)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(existing)
	if err != nil {
		return nil, err
	}
	resolvedNode := filepath.Join(resolved, below(existing, node))
	l := &Location{name: text, local: true, identity: filepath.ToSlash(resolvedNode)}

	archive, spoolDir := newArchive(resolved, resolvedNode), resolved
	if !info.IsDir() {
		if !info.Mode().IsRegular() || (!isZipName(existing) && !startsAsZip(existing)) {
			return nil, fmt.Errorf("%w: %s is a file, not a folder or a zip", ErrInvalid, existing)
		}
		archive, spoolDir = resolved, filepath.Dir(resolved)
	}
	if archive != "" {
		l.Path, l.identity = below(archive, resolvedNode), filepath.ToSlash(archive)
		dir, name := filepath.Split(archive)
		// The temporary folder may be small, or in memory.
		if err := s.enterZip(ctx, l, store.Local(dir, s.local...), name, zipstore.SpoolIn(spoolDir)); err != nil {
			return nil, err
		}
		return l, nil
	}

	linkTarget, _ := os.Readlink(node) // empty unless the node is a link
	root := rootOf(node, existing)
	if root == node && resolvedNode != node { // a link may lead into a hierarchy
		node, root = resolvedNode, rootOf(resolvedNode, resolved)
	}
	folder := store.Local(root, s.local...)
	l.Store, l.Path = folder, below(root, node)
	if linkTarget != "" {
		l.Store = &linkedNode{LocalStore: folder, path: l.Path, target: linkTarget}
	}
	return l, nil
}

// linkedNode is the store of a location that was named by a symbolic link. It
// remembers that link, so that nothing is deleted through it.
type linkedNode struct {
	*store.LocalStore
	path, target string
}

func (l *linkedNode) ReadLink(ctx context.Context, key string) (string, error) {
	if key == l.path {
		return l.target, nil
	}
	return l.LocalStore.ReadLink(ctx, key)
}

// absolute is filepath.Abs, except that ".." after a link means what it does to
// the system.
func absolute(text string) (string, error) {
	end := strings.LastIndex("/"+text+"/", "/../")
	if end < 0 || runtime.GOOS == "windows" {
		return filepath.Abs(text)
	}
	head, tail := text[:end+2], text[end+2:]
	if !filepath.IsAbs(head) {
		wd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		head = wd + "/" + head
	}
	head, err := filepath.EvalSymlinks(head)
	return filepath.Join(head, tail), err
}

// ancestors yields a clean path and then each folder above it.
func ancestors(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && filepath.Dir(path) != path {
			path = filepath.Dir(path)
		}
	}
}

// below returns the way from an ancestor down to path, with slashes.
func below(ancestor, path string) string {
	return strings.TrimPrefix(filepath.ToSlash(path[len(ancestor):]), "/")
}

func nearestExisting(node string) (path string, info fs.FileInfo, err error) {
	for path = range ancestors(node) {
		info, err = os.Stat(path)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			break
		}
	}
	return path, info, err
}

// newArchive returns the outermost path between existing and node that is named
// as a zip, or "".
func newArchive(existing, node string) (archive string) {
	for path := range ancestors(node) {
		if path == existing {
			break
		}
		if isZipName(path) {
			archive = path
		}
	}
	return archive
}

func startsAsZip(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [4]byte
	_, err = io.ReadFull(file, magic[:])
	return err == nil && string(magic[:]) == "PK\x03\x04"
}

// rootOf returns the root of the hierarchy that node is in, or would be in.
// Arrays count in the chain too, so that a node inside one can be refused.
func rootOf(node, existing string) string {
	if existing == node {
		existing = filepath.Dir(node)
	}
	root := ""
	for dir := range ancestors(existing) {
		if !isNode(dir) {
			break
		}
		root = dir
	}
	if root != "" {
		return root
	}
	for dir := range ancestors(node) {
		if isRootName(dir) {
			return dir
		}
	}
	return node
}

func isNode(dir string) bool {
	for _, name := range nodeDocuments {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	return false
}
