package hierarchy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// DescribePath names a node in a message.
func DescribePath(path string) string {
	if path == "" {
		return "the root"
	}
	return fmt.Sprintf("%q", path)
}

// CleanPath returns the path of a node without slashes at its ends, or why there can be no such node.
func CleanPath(path string) (string, error) {
	clean := strings.Trim(path, "/")
	if clean == "" || clean == "." {
		return "", nil
	}
	if !fs.ValidPath(clean) || slices.ContainsFunc(strings.Split(clean, "/"), metadata.IsDocument) {
		return "", fmt.Errorf("%w: %q cannot be the path of a node", store.ErrInvalidKey, path)
	}
	return clean, nil
}

// MissingParents returns the groups that a node at a path lacks, from the root down,
// and the format of the nearest group that exists, or else 0.
func MissingParents(ctx context.Context, st store.Store, path string) (missing []string, format int, err error) {
	for _, parent := range keypath.Ancestors(path) {
		switch n, err := Load(ctx, st, parent); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, parent)
		case err != nil:
			return nil, 0, err
		case n.Array != nil:
			return nil, 0, fmt.Errorf("%w: %s is an array, and cannot hold %q", errs.ErrNodeType, DescribePath(parent), path)
		case format == 2 && n.Format == 3:
			// A new node would be in v3 alone, while readers still come through v2.
			migrating, err := objects.Exists(ctx, st, keypath.Join(parent, metadata.GroupV2))
			if migrating {
				err = fmt.Errorf("%s has metadata in both formats, so a migration is %w; run it again first", DescribePath(parent), errs.ErrUnfinished)
			}
			if err != nil {
				return nil, 0, err
			}
			format = 3
		default:
			format = n.Format
		}
	}
	return missing, format, nil
}

// CreateParents stores empty groups at some paths. It leaves alone one that another writer has just made.
func CreateParents(ctx context.Context, st store.Writer, format int, paths []string) error {
	for _, path := range paths {
		group, err := metadata.Build(path, format, nil, nil)
		if err != nil {
			return err
		}
		if err := Save(ctx, st, path, group); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// CheckNames refuses the paths of new nodes whose names the format does not allow.
func CheckNames(format int, paths []string) error {
	for _, path := range paths {
		name := path[strings.LastIndex(path, "/")+1:]
		if format == 3 && name != "" && strings.Trim(name, ".") == "" {
			return fmt.Errorf("%w: in Zarr v3, the name %q of a node cannot be made of periods alone", store.ErrInvalidKey, name)
		}
	}
	return nil
}
