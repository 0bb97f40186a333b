package meta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/grid"
	"github.com/gozarr/zarr/internal/objects"
	"github.com/gozarr/zarr/internal/sched"
	"github.com/gozarr/zarr/store"
)

// Exists reports whether the folder dir holds a node, sound or damaged.
func Exists(ctx context.Context, st store.Store, dir string) (bool, error) {
	_, err := loadDocs(ctx, st, dir)
	if _, damaged := errors.AsType[*Error](err); damaged || err == nil {
		return true, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return false, err
}

// Remove deletes the documents and chunks of the node in the folder dir and of
// all below it, and nothing else. The chunks go first and the node's own
// documents last, so that a removal that was cut short can be made again.
// First mayStay, unless nil, is given each key that would be left, and can stop the removal.
func Remove(ctx context.Context, st store.Writer, dir string, mayStay func(key string) error) error {
	var documents, others []string
	for entry, err := range objects.List(ctx, st, dir, true) {
		if err != nil {
			return err
		}
		if IsDocument(path.Base(entry.Key)) {
			documents = append(documents, entry.Key)
		} else {
			others = append(others, entry.Key)
		}
	}
	held := map[string]Chunks{}
	for _, key := range documents {
		beside, err := ChunksBeside(ctx, st, key)
		if err != nil {
			return err
		}
		folder, _ := path.Split(key)
		folder = strings.TrimSuffix(folder, "/")
		held[folder] = max(held[folder], beside)
	}
	chunks := others[:0]
	for _, key := range others {
		holds := func(folder string) bool { return held[folder].Match(objects.Relative(folder, key)) }
		if slices.ContainsFunc(Ancestors(key), holds) {
			chunks = append(chunks, key)
		} else if mayStay != nil {
			if err := mayStay(key); err != nil {
				return err
			}
		}
	}
	var own []string
	documents = slices.DeleteFunc(documents, func(key string) bool {
		name := objects.Relative(dir, key)
		isOwn := name == NodeV3 || name == ArrayV2 || name == GroupV2
		if isOwn {
			own = append(own, key)
		}
		return isOwn
	})
	var group sched.Group
	group.Start(ctx, sched.Limits{Waiting: store.TraitsOf(st).Writes})
	defer group.Stop()
	for _, keys := range [][]string{chunks, documents, own} {
		err := group.For(len(keys), func(i int) error {
			if err := st.Delete(ctx, keys[i], store.Condition{}); err != nil {
				return fmt.Errorf("%s: %w", keys[i], err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Chunks says which of the files below a folder may be removed as chunks.
type Chunks int

// The values grow with what they match.
const (
	NoChunks Chunks = iota
	// PrefixedChunks are for a node that is too damaged to tell from a group, in
	// which a name such as "2020" may be anybody's file.
	PrefixedChunks
	AnyChunks
)

// Match reports whether a name, relative to the folder, is one of them.
func (c Chunks) Match(name string) bool {
	return (c == AnyChunks || c == PrefixedChunks && strings.HasPrefix(name, "c")) && grid.IsChunkKey(name)
}

// ChunksBeside returns the chunks that the document with a key implies in its folder.
func ChunksBeside(ctx context.Context, st store.Store, key string) (Chunks, error) {
	switch path.Base(key) {
	case ArrayV2:
		return AnyChunks, nil
	case NodeV3:
	default:
		return NoChunks, nil
	}
	doc, err := LoadDoc(ctx, st, key)
	if _, damaged := errors.AsType[*Error](err); err != nil && !damaged {
		return NoChunks, err
	}
	switch doc["node_type"] {
	case "group":
		return NoChunks, nil
	case "array":
		return AnyChunks, nil
	}
	return PrefixedChunks, nil
}
