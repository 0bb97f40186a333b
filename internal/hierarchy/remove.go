package hierarchy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Exists reports whether the folder dir holds a node, sound or damaged.
func Exists(ctx context.Context, st store.Store, dir string) (bool, error) {
	_, err := loadDocs(ctx, st, dir)
	if IsMalformed(err) || err == nil {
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
//
// A symbolic link is removed itself, and never what it leads to. A node that is
// reached through a link is refused: see [RefuseLink].
func Remove(ctx context.Context, st store.Writer, dir string, mayStay func(key string) error) error {
	if err := RefuseLink(ctx, st, dir); err != nil {
		return err
	}
	found := contents{links: map[string]bool{}}
	if err := found.list(ctx, st, dir); err != nil {
		return err
	}
	documents, others := found.documents, found.files
	var links []string
	for key, isBroken := range found.links {
		if isBroken || mayLeadToData(ctx, st, key) {
			links = append(links, key)
		} else {
			others = append(others, key)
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
	for key, isBroken := range found.links {
		if name := path.Base(key); isBroken && (name == metadata.ArrayV2 || name == metadata.NodeV3) {
			folder := strings.TrimSuffix(key[:len(key)-len(name)], "/")
			held[folder] = max(held[folder], chunksBesideDamaged(name))
		}
	}
	chunks := others[:0]
	for _, key := range others {
		holds := func(folder string) bool { return held[folder].Match(keypath.Relative(folder, key)) }
		if slices.ContainsFunc(keypath.Ancestors(key), holds) {
			chunks = append(chunks, key)
		} else if mayStay != nil {
			if err := mayStay(key); err != nil {
				return err
			}
		}
	}
	var own []string
	documents = slices.DeleteFunc(documents, func(key string) bool {
		name := keypath.Relative(dir, key)
		isOwn := name == metadata.NodeV3 || name == metadata.ArrayV2 || name == metadata.GroupV2
		if isOwn {
			own = append(own, key)
		}
		return isOwn
	})
	var group sched.Group
	group.Start(ctx, sched.Limits{Waiting: store.TraitsOf(st).Writes})
	defer group.Stop()
	for _, keys := range [][]string{chunks, links, documents, own} {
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
	if local, ok := st.(interface {
		RemoveAbandoned(ctx context.Context, dir string) error
	}); ok {
		return local.RemoveAbandoned(ctx, dir)
	}
	return nil
}

// contents is what lies below a folder, up to any symbolic links.
type contents struct {
	documents, files []string
	// links has the links that lead to a folder, and as true those that are broken.
	links map[string]bool
}

func (c *contents) list(ctx context.Context, st store.Store, dir string) error {
	// A recursive listing would walk through links, and omit those to empty folders.
	recursive := !store.TraitsOf(st).Links
	for entry, err := range objects.List(ctx, st, dir, recursive) {
		switch {
		case err != nil && entry.Link == "":
			return err
		case err != nil:
			c.links[entry.Link] = true
		case entry.Link != "" && (entry.Folder || entry.Link != entry.Key):
			c.links[entry.Link] = false
		case entry.Folder:
			if err := c.list(ctx, st, entry.Key); err != nil {
				return err
			}
		case metadata.IsDocument(path.Base(entry.Key)):
			c.documents = append(c.documents, entry.Key)
		default:
			c.files = append(c.files, entry.Key)
		}
	}
	return nil
}

// mayLeadToData reports whether a link to a folder may stand for chunks or for a
// node, and not just for somebody's other files.
func mayLeadToData(ctx context.Context, st store.Store, link string) bool {
	if grid.IsChunkKey(path.Base(link)) {
		return true
	}
	for entry, err := range objects.List(ctx, st, link, true) {
		if err != nil || metadata.IsDocument(path.Base(entry.Key)) {
			return true
		}
	}
	return false
}

// RefuseLink returns an error if the folder dir is a symbolic link, or lies behind
// one that is a member of a group. What is there then belongs to another dataset,
// and must not be deleted. A link among the ordinary folders above a hierarchy is
// only the way to it.
func RefuseLink(ctx context.Context, st store.Store, dir string) error {
	local, ok := st.(interface {
		ReadLink(ctx context.Context, key string) (string, error)
	})
	if !ok {
		return nil
	}
	folders := append(keypath.Ancestors(dir), dir)
	for i, folder := range folders {
		target, err := local.ReadLink(ctx, folder)
		if err != nil {
			return err
		}
		refused := target != "" && folder == dir
		if target != "" && !refused && i > 0 {
			refused, err = Exists(ctx, st, folders[i-1])
			if err != nil {
				return err
			}
		}
		if !refused {
			continue
		}
		name := "the store's folder"
		if folder != "" {
			name = strconv.Quote(folder)
		}
		return fmt.Errorf("%s is a symbolic link to %q, and nothing is deleted through a link: remove the link, or name the folder that it leads to", name, target)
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

// chunksBesideDamaged is ChunksBeside for a node's document that cannot be read.
func chunksBesideDamaged(name string) Chunks {
	if name == metadata.ArrayV2 {
		return AnyChunks
	}
	return PrefixedChunks
}

// ChunksBeside returns the chunks that the document with a key implies in its folder.
func ChunksBeside(ctx context.Context, st store.Store, key string) (Chunks, error) {
	switch path.Base(key) {
	case metadata.ArrayV2:
		return AnyChunks, nil
	case metadata.NodeV3:
	default:
		return NoChunks, nil
	}
	doc, err := LoadDoc(ctx, st, key)
	if err != nil && !IsMalformed(err) {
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
