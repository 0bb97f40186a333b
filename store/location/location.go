// Package location turns a path or a URL into a store and a node within it.
//
// It stands above the stores and the formats: formats.go lists the files that it
// opens as stores. It links all of them, and so the cloud vendors' SDKs. A program that needs
// only one store should import that store's package instead.
package location

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/remote"
)

// ErrInvalid reports text that is not a location.
var ErrInvalid = errors.New("invalid location")

// Location is a node of a hierarchy, which need not exist yet.
type Location struct {
	// Store is rooted at the hierarchy's root, as far as that can be told.
	Store store.Store
	// Path leads from that root to the node. It is "" for the root itself.
	Path string

	name     string
	identity string // with slashes: an absolute path with no links, or a URL
	account  string // the Azure account, if the text names one
	local    bool
	commit   func() error // nil unless there is a file to finish or to check
	release  func() error // nil if nothing is held
	// unprobed is nil unless the location is remote, and may yet turn out to be a file.
	unprobed *remotePath
	// referencesFolder is where relative targets start, if the store is one of kerchunk references.
	referencesFolder address
	// repository is nil unless the store is a version of an Icechunk repository.
	repository *repository
	// text is the location as it was given, with any secrets.
	text string
}

// Option changes how [Open] works. One that does not apply to the kind of
// location is ignored.
type Option func(*settings)

type settings struct {
	local    []store.LocalOption
	remote   []remote.Option
	writable bool
	allowed  []string
	// onlyFind makes the store of a location in a repository the repository's folder.
	onlyFind bool
	// text is the location as it was given, with any secrets.
	text string
}

// Writable must be given in order to create or change a zip, or to copy to a local .npy file or TIFF,
// which is then written by [Location.Close]. In a bucket it makes [Open] look for the groups
// above the node, so that a change reaches their consolidated metadata. In an Icechunk repository
// the store is a transaction on a branch, whose changes nobody else sees until [Location.Commit].
func Writable() Option { return func(s *settings) { s.writable = true } }

// Local passes options to the store of a location that is a path or a file URL.
func Local(opts ...store.LocalOption) Option {
	return func(s *settings) { s.local = append(s.local, opts...) }
}

// Remote passes options to the store of any other location.
func Remote(opts ...remote.Option) Option {
	return func(s *settings) { s.remote = append(s.remote, opts...) }
}

// Open returns the location that text names: a path, or a URL whose scheme is
// file, http, https, s3 (or s3a, s3n), gs (or gcs) or az (or azure, abfs, abfss,
// wasb, wasbs). The text may go on into a file or a hierarchy, and may end in a
// slash or in the name of a metadata file. Paths in http and file URLs are percent-decoded,
// and those in buckets are taken as written. An Azure container may be written with
// its account, as in "abfss://data@NAME.dfs.core.windows.net/PATH".
//
// A file is known by its first bytes. A .npy file is a store with one array, and one of
// another format, such as NetCDF, is a read-only hierarchy. A remote name is taken for a Zarr
// node unless it suggests a file or a repository. To find those under any name, open the node with [Load].
//
// An Icechunk repository is read at its branch main, or at the version that follows an "@":
// "repo@v1/t2m". That is a branch, a tag or the id of a snapshot. A name that could be either is written
// "@branch:NAME" or "@tag:NAME", and a slash in it "%2F". At the top of a bucket, write "s3://bucket/@v1".
// A path that exists as it is typed wins. An "@" or the suffix ".icechunk" suggests a repository.
// Only a branch can be [Writable].
//
// The root of the hierarchy is the file or the repository, if there is one; or the outermost folder
// in an unbroken chain of nodes above this one, locally and in a [Writable]
// bucket; or the nearest element that ends in ".zarr"; or else the node itself.
// Missing parents are created, and consolidated metadata is refreshed, up to that root.
// The chain may also start above an unfinished copy that holds the node. In a bucket
// it costs up to five requests for each folder above the node, a folder that may not
// be read ends it, and a ".zarr" further out wins over it.
//
// A zip is named ".zip" or ".ozx". A [Writable] root that does not exist and is named as a file
// of another format, such as "x.nc", gives [errors.ErrUnsupported] unless the text ends in a slash.
//
// Open makes requests only for such a name or a [Writable] bucket. For a [Writable]
// zip, ctx must last until Close.
func Open(ctx context.Context, text string, opts ...Option) (*Location, error) {
	s := settings{text: text}
	for _, opt := range opts {
		opt(&s)
	}
	l, err := s.open(ctx, text)
	if err != nil {
		return nil, err
	}
	l.text = text
	if !s.writable {
		return l, nil
	}
	if err := checkNewName(ctx, l); err != nil {
		return nil, errors.Join(err, l.Discard())
	}
	return l, nil
}

func (s *settings) open(ctx context.Context, text string) (*Location, error) {
	switch scheme, rest := splitScheme(text); scheme {
	case "":
		return s.openLocal(ctx, text)
	case "file":
		return s.openFileURL(ctx, rest)
	default:
		return s.openRemote(ctx, scheme, rest)
	}
}

// splitScheme returns no scheme for a path.
func splitScheme(text string) (scheme, rest string) {
	scheme, rest, ok := strings.Cut(text, "://")
	if !ok || len(scheme) < 2 || strings.ContainsAny(scheme, `/\`) {
		return "", text
	}
	return strings.ToLower(scheme), rest
}

// String returns the location as it was given, less any password or query.
func (l *Location) String() string { return l.name }

// Contains reports whether other is the same node as l or lies inside it,
// however the two were spelled. Symbolic links are resolved. Two snapshots of a repository have no
// node in common, nor has a transaction with any other location in it.
func (l *Location) Contains(other *Location) bool {
	if l.repository != nil && other.repository != nil && (l.repository.Snapshot != other.repository.Snapshot || l.transaction() != other.transaction()) {
		return false
	}
	if l.account != "" && other.account != "" && l.account != other.account {
		return false
	}
	if strings.HasPrefix(other.identity+"/", strings.TrimSuffix(l.identity, "/")+"/") {
		return true
	}
	if !l.local || !other.local {
		return false
	}
	// Two paths can still be one folder: by a second mount, or by letter case.
	outer, err := os.Stat(l.identity)
	if err != nil {
		return false
	}
	for dir := range ancestors(filepath.FromSlash(other.identity)) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(outer, info) {
			return true
		}
	}
	return false
}

// Close writes a [Writable] zip that was changed, and frees what the location
// holds. Its error must be checked after writing. It also fails if a local
// file of another format has changed since it was opened. It never commits to a
// repository, and fails with [ErrUncommitted] if that drops changes.
func (l *Location) Close() error {
	var err error
	if l.commit != nil {
		err = l.commit()
	}
	return errors.Join(err, l.Discard())
}

// Discard is Close, except that a zip stays as it was before it was opened, and that
// dropping uncommitted changes is no error.
// Whichever of the two is called second does nothing.
func (l *Location) Discard() error {
	release := l.release
	l.commit, l.release = nil, nil
	if release == nil {
		return nil
	}
	return release()
}

// nodeDocuments are the files that make a folder a node.
var nodeDocuments = []string{metadata.NodeV3, metadata.GroupV2, metadata.ArrayV2}

func isRootName(name string) bool { return strings.HasSuffix(strings.ToLower(name), ".zarr") }
