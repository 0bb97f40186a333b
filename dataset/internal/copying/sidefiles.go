package copying

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/store"
)

// findSideFiles sets j.sideFiles, from the listings that the surveys have made.
func (j *Job) findSideFiles(ctx context.Context) error {
	listed, sources := map[string]*blocks.Inventory{}, j.sources.Arrays()
	for _, a := range j.arrays {
		if rel := keypath.Relative(j.sources[0].Path, a.source.Path); a.source == sources[rel] {
			listed[rel] = a.survey.Stored
		}
		if a.survey.Unlisted {
			listed[a.Rel] = new(blocks.Inventory)
		}
	}
	files, err := j.takenSources().SideFiles(ctx, j.meaning, listed)
	if err != nil {
		return err
	}
	files = j.pickSideFiles(files)
	// A file that cannot be opened would fail the copy at its very end. In a bucket, only an overwrite pays for asking.
	src, refusals := j.sources[0].Store, make([]error, len(files))
	if !store.TraitsOf(src).Remote || j.Overwrite {
		err = j.EachFile(ctx, len(files), func(i int) error {
			_, err := objects.Exists(ctx, src, files[i].Key)
			if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrInvalid) {
				refusals[i] = errors.Unwrap(err)
				return nil
			}
			return err
		})
	}
	isChunk, isNode := j.chunkTest(), j.picked.nodes.Folders()
	for i, file := range files {
		switch rel := j.inSource(file); {
		case hierarchy.IsTransaction(j.dst):
			j.meaning.Notef(rel, "this file is left out, since a repository holds only arrays and groups")
		case isChunk(rel):
			j.meaning.Notef(rel, "this file is left out, since in the target its name is that of a chunk")
		case isNode[rel] || !nodetree.IsSideFile(rel, isNode):
			j.meaning.Notef(rel, "this file is left out, since in the target its name is that of a level or of its metadata")
		case refusals[i] != nil:
			j.meaning.Notef(rel, "this file is left out: %v", refusals[i])
		default:
			j.sideFiles = append(j.sideFiles, file)
		}
	}
	return err
}

// repositorySnapshot matches a key that every Icechunk repository has, and captures the repository's folder.
var repositorySnapshot = regexp.MustCompile(`^(?:(.+)/)?snapshots/[0-9A-Z]{20}$`)

// roomTest returns a test of whether a file that an overwrite leaves is in the way of the
// new ones. It must not pass for a chunk, and on disk one name cannot be both a file and a folder. Nothing may be
// stored in the folder of an Icechunk repository: a node would hide it, and the files of another would replace its history.
func (j *Job) roomTest() func(key string) error {
	isFolder, isFile := j.picked.nodes.Folders(), map[string]bool{}
	for _, file := range j.sideFiles {
		isFile[j.inSource(file)] = true
		for _, dir := range keypath.Ancestors(j.inSource(file)) {
			isFolder[dir] = true
		}
	}
	isChunk := j.chunkTest()
	return func(key string) error {
		rel := keypath.Relative(j.root, key)
		if found := repositorySnapshot.FindStringSubmatch(rel); found != nil && isFolder[found[1]] {
			return fmt.Errorf("%q is an Icechunk repository, and the copy would write among its files; move it out of the target first: %w",
				keypath.Join(j.root, found[1]), fs.ErrExist)
		}
		if isChunk(rel) {
			return fmt.Errorf("%q is no part of the old node, and has the name of a new chunk: %w", key, fs.ErrExist)
		}
		inTheWay := isFolder[rel] || slices.ContainsFunc(keypath.Ancestors(rel), func(dir string) bool { return isFile[dir] })
		if inTheWay && store.TraitsOf(j.dst).Folder != "" {
			return fmt.Errorf("%q is no part of the old node, and is in the way of the new one: %w", key, fs.ErrExist)
		}
		return nil
	}
}

// inSource returns the key of a file below the source's root.
func (j *Job) inSource(file store.Entry) string { return keypath.Relative(j.sources[0].Path, file.Key) }

// chunkTest returns a test of whether a key below the target names a chunk, inside an array or beyond its edge.
func (j *Job) chunkTest() func(rel string) bool {
	arrays := map[string]*metadata.Array{}
	for _, m := range j.tree {
		arrays[m.Path] = m.Array
	}
	return func(rel string) bool {
		for _, dir := range keypath.Ancestors(rel) {
			if a := arrays[dir]; a != nil {
				coords, ok := a.Keys.Parse(keypath.Relative(dir, rel), len(a.Shape))
				return ok && (!a.Unplaced || a.Grid.Has(coords, a.Shape))
			}
		}
		return false
	}
}

// storeExtras stores all of the target but chunks and documents. It can be repeated.
func (j *Job) storeExtras(ctx context.Context) error {
	unstored := make([]error, len(j.sideFiles))
	err := j.EachFile(ctx, len(j.sideFiles), func(i int) error {
		err := j.storeSideFile(ctx, j.sideFiles[i])
		if errors.Is(err, store.ErrInvalidKey) || errors.Is(err, errInTheWay) {
			unstored[i] = err
			return nil
		}
		return errs.In(j.inSource(j.sideFiles[i]), err)
	})
	if err != nil {
		return err
	}
	for i, reason := range unstored {
		if reason != nil {
			j.Warn(fmt.Sprintf("/%s: this file is left out: %v", j.inSource(j.sideFiles[i]), reason))
		}
	}
	return j.nameOtherFiles(ctx)
}

var errInTheWay = errors.New("the target's folder had a file of that name")

func (j *Job) storeSideFile(ctx context.Context, file store.Entry) error {
	rel := j.inSource(file)
	key := keypath.Join(j.root, rel)
	if j.Overwrite || j.Resume {
		// An overwrite spares the links to other people's folders, and nothing may be replaced through them.
		for _, dir := range keypath.Ancestors(rel)[1:] {
			if err := hierarchy.RefuseLink(ctx, j.dst, keypath.Join(j.root, dir)); err != nil {
				return err
			}
		}
	} else if strings.HasPrefix(rel, ".") {
		// A new target may hold hidden files.
		exists, err := objects.Exists(ctx, j.dst, key)
		if err != nil {
			return err
		}
		if exists {
			return errInTheWay
		}
	}
	return objects.Retry(ctx, func() error { return File(ctx, j.dst, key, j.sources[0].Store, file.Key) })
}

// File copies one version of an object of any size as it is, a piece at a time.
func File(ctx context.Context, dst store.Writer, key string, src store.Store, srcKey string) error {
	object, err := src.Open(ctx, srcKey, store.Range{Length: job.FilePieceBytes})
	if err != nil {
		return err
	}
	defer object.Close()
	size := object.Size()
	if size <= job.FilePieceBytes {
		data, err := objects.ReadAll(ctx, object, job.FilePieceBytes)
		if err != nil {
			return err
		}
		return dst.Put(ctx, key, data, store.Condition{})
	}
	err = objects.Copy(ctx, dst, key, objects.Original{Store: src, Key: srcKey, Version: object.Version(), Size: size})
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	staged, err := objects.Stage(ctx, dst, key)
	if err != nil {
		return err
	}
	defer staged.Close()
	if _, err := io.CopyBuffer(io.NewOffsetWriter(staged, 0), objects.Section(ctx, object, 0, size), make([]byte, job.FilePieceBytes)); err != nil {
		return err
	}
	return staged.Commit(ctx, store.Condition{})
}

// nameOtherFiles warns of the files that an overwrite has spared, since they would pass for the source's.
// A resumed copy may have begun as an overwrite.
func (j *Job) nameOtherFiles(ctx context.Context) error {
	if !j.Overwrite && !j.Resume || hierarchy.IsTransaction(j.dst) {
		return nil
	}
	keys, _, err := hierarchy.ListOwn(ctx, j.dst, j.root)
	if err != nil {
		return err
	}
	isNode, isCopied, isChunk := j.picked.nodes.Folders(), map[string]bool{}, j.chunkTest()
	for _, file := range j.sideFiles {
		isCopied[j.inSource(file)] = true
	}
	var others []string
	for _, key := range keys {
		if rel := keypath.Relative(j.root, key); !isCopied[rel] && nodetree.IsSideFile(rel, isNode) && !isChunk(rel) {
			others = append(others, rel)
		}
	}
	if others != nil {
		j.Warn(convention.ListPaths(others) + ": in the target from before, and not the source's; remove what no longer applies")
	}
	return nil
}
