package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/sys/lazy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Glob returns the locations that a pattern matches on disk or in a bucket. They are
// sorted as text, but each run of digits by its value, so "2.nc" comes before "10.nc".
// If there is none, the error names the pattern and wraps [io/fs.ErrNotExist].
//
// Each element of the path has the syntax of [path.Match], and stands for itself if a file or a
// folder has that very name. A name that begins with a dot is matched only by an element that does.
// After an element with a dot in it, the pattern may go on into the file, as in "*.nc/t2m".
// In an Icechunk repository it matches nodes, as in "repo@v1/day*". What follows the "@" is no pattern.
//
// Text without a pattern is returned as it is, and so is the URL of a web server, which has no listings.
func Glob(ctx context.Context, pattern string, opts ...Option) ([]string, error) {
	var s settings
	for _, opt := range opts {
		opt(&s)
	}
	scheme, rest := splitScheme(pattern)
	authority, inside, _ := strings.Cut(rest, "/")
	var matches []string
	var err error
	switch {
	case !isPattern(rest), scheme == "http", scheme == "https", scheme != "" && urlQuery().MatchString(rest):
		return []string{pattern}, nil
	case scheme == "":
		matches, err = s.globLocal(ctx, pattern)
	case scheme == "file" && (authority == "" || authority == "localhost"):
		matches, err = s.globFileURL(ctx, inside)
	default:
		matches, err = s.globBucket(ctx, scheme, authority, inside)
	}
	switch {
	case errors.Is(err, path.ErrBadPattern):
		return nil, fmt.Errorf("%w: %s: %w", ErrInvalid, pattern, err)
	case err != nil:
		return nil, err
	case len(matches) == 0:
		return nil, fmt.Errorf("nothing matches %s: %w", pattern, fs.ErrNotExist)
	}
	slices.SortFunc(matches, keypath.CompareNumbered)
	return matches, nil
}

// urlQuery tells a query, which may hold a secret, from the wildcard "?".
var urlQuery = lazy.Regexp(`\?[\w.%-]+=`)

func isPattern(text string) bool { return strings.ContainsAny(text, "*?[") }

// entryKind is what a path names.
type entryKind int

const (
	kindAbsent entryKind = iota
	kindFile
	kindFolder
)

// folders is a place in which patterns are matched. A folder's path is empty, or ends in a slash.
type folders struct {
	kindOf func(path string) (entryKind, error)
	// list returns the entries of a folder whose names are wanted.
	list func(dir string, wanted func(name string) bool) (map[string]entryKind, error)
	// inFlight is how many requests may wait at once.
	inFlight int
	// versionAt returns the location of a folder if that lies in a repository, and otherwise nil. It is nil inside one.
	versionAt func(dir string) (*Location, error)
}

// match returns the paths below a folder that some elements match.
func (f folders) match(ctx context.Context, dir string, elements []string) ([]string, error) {
	element, rest := elements[0], elements[1:]
	entries, err := f.entries(dir, element)
	if err != nil {
		return nil, err
	}
	if matches, done, err := f.matchVersions(ctx, dir, elements, entries); done || err != nil {
		return matches, err
	}
	var matches, below []string
	for name, kind := range entries {
		switch {
		case len(rest) == 0:
			matches = append(matches, dir+name)
		case kind == kindFolder:
			below = append(below, dir+name+"/")
		case name == element || strings.Contains(element, "."):
			matches = append(matches, dir+name+"/"+strings.Join(rest, "/"))
		}
	}
	found := make([][]string, len(below))
	err = sched.Each(ctx, f.inFlight, len(below), func(i int) (err error) {
		found[i], err = f.match(ctx, below[i], rest)
		return err
	})
	return append(matches, slices.Concat(found...)...), err
}

// entries returns those of a folder that one element matches.
func (f folders) entries(dir, element string) (map[string]entryKind, error) {
	kind, err := f.kindOf(dir + element)
	switch {
	case kind != kindAbsent:
		return map[string]entryKind{element: kind}, nil
	case !isPattern(element):
		return nil, err
	}
	// Some systems refuse a wildcard in a name, so a failure to find that is left to the listing.
	if _, err := path.Match(element, ""); err != nil {
		return nil, err
	}
	return f.list(dir, func(name string) bool {
		matches, _ := path.Match(element, name)
		return matches && (name[0] != '.' || element[0] == '.')
	})
}

func (s *settings) globFileURL(ctx context.Context, escaped string) ([]string, error) {
	pattern, err := pathOfFileURL(escaped)
	if err != nil {
		return nil, err
	}
	return s.globLocal(ctx, pattern)
}

func (s *settings) globLocal(ctx context.Context, pattern string) ([]string, error) {
	pattern = filepath.ToSlash(pattern)
	root := pattern[:strings.LastIndex(pattern[:strings.IndexAny(pattern, "*?[")], "/")+1]
	// A location may go on into a file, where no pattern is matched.
	if _, err := os.Stat(root + "."); errors.Is(err, syscall.ENOTDIR) {
		return []string{pattern}, nil
	}
	versionAt := func(dir string) (*Location, error) { return s.versionAt(ctx, cmp.Or(dir, "."), true) }
	return folders{kindOf: kindOnDisk, list: listOnDisk, versionAt: versionAt}.match(ctx, root, elementsOf(pattern[len(root):]))
}

// kindOnDisk takes a broken link for a file, so that opening it reports the fault.
func kindOnDisk(path string) (entryKind, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return kindAbsent, nil
	} else if err != nil {
		return kindAbsent, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return kindFolder, nil
	}
	return kindFile, nil
}

func listOnDisk(dir string, wanted func(string) bool) (map[string]entryKind, error) {
	all, err := os.ReadDir(dir + ".")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	entries := map[string]entryKind{}
	for _, entry := range all {
		switch name := entry.Name(); {
		case !wanted(name):
		case entry.Type().IsRegular():
			entries[name] = kindFile
		default:
			if entries[name], err = kindOnDisk(dir + name); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

func (s *settings) globBucket(ctx context.Context, scheme, authority, inside string) ([]string, error) {
	top, err := s.open(ctx, scheme+"://"+authority) // the top of a bucket holds nothing to close
	if err != nil {
		return nil, err
	}
	elements := elementsOf(inside)
	first := slices.IndexFunc(elements, isPattern)
	if first < 0 {
		return nil, fmt.Errorf("%w: the name of a bucket cannot be a pattern", ErrInvalid)
	}
	root := strings.TrimPrefix(strings.Join(elements[:first], "/")+"/", "/")
	bucket := foldersOf(ctx, top.Store)
	bucket.versionAt = func(dir string) (*Location, error) {
		return s.versionAt(ctx, scheme+"://"+authority+"/"+dir, dir == root)
	}
	matches, err := bucket.match(ctx, root, elements[first:])
	for i, match := range matches {
		matches[i] = scheme + "://" + authority + "/" + match
	}
	return matches, err
}

func foldersOf(ctx context.Context, bucket store.Store) folders {
	kindOf := func(key string) (entryKind, error) {
		for _, err := range objects.List(ctx, bucket, key, false) {
			if err != nil {
				return kindAbsent, err
			}
			return kindFolder, nil
		}
		exists, err := objects.Exists(ctx, bucket, key)
		if exists {
			return kindFile, nil
		}
		return kindAbsent, err
	}
	list := func(dir string, wanted func(string) bool) (map[string]entryKind, error) {
		dir = strings.TrimSuffix(dir, "/")
		entries := map[string]entryKind{}
		for entry, err := range objects.List(ctx, bucket, dir, false) {
			switch name := keypath.Relative(dir, entry.Key); {
			case err != nil:
				return nil, err
			case name == "" || !wanted(name):
			case entry.Folder:
				entries[name] = kindFolder
			default:
				entries[name] = max(entries[name], kindFile)
			}
		}
		return entries, nil
	}
	return folders{kindOf: kindOf, list: list, inFlight: store.TraitsOf(bucket).Reads}
}
