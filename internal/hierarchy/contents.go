package hierarchy

import (
	"context"
	"path"
	"strings"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/store"
)

// ListOwn returns the keys below dir that can be removed at no cost to another
// dataset: the files that lie behind no symbolic link, and the links that may stand for nodes or chunks.
func ListOwn(ctx context.Context, st store.Store, dir string) (files, links []string, err error) {
	found, err := listContents(ctx, st, dir)
	if err != nil {
		return nil, nil, err
	}
	return append(found.documents, found.files...), append(found.dataLinks, found.brokenLinks...), nil
}

// contents is what lies below a folder, up to any symbolic links. A link to a file counts as a file.
type contents struct {
	documents, files []string
	// dataLinks lead to folders that may hold chunks or nodes, and otherLinks to any other folder.
	dataLinks, otherLinks, brokenLinks []string
}

func listContents(ctx context.Context, st store.Store, dir string) (*contents, error) {
	c := new(contents)
	isBroken := map[string]bool{}
	if err := c.list(ctx, st, dir, isBroken); err != nil {
		return nil, err
	}
	for link, broken := range isBroken {
		switch {
		case broken:
			c.brokenLinks = append(c.brokenLinks, link)
		case mayLeadToData(ctx, st, link):
			c.dataLinks = append(c.dataLinks, link)
		default:
			c.otherLinks = append(c.otherLinks, link)
		}
	}
	return c, nil
}

// list adds the files below dir to c, and the links to isBroken, since a listing may show one link many times.
func (c *contents) list(ctx context.Context, st store.Store, dir string, isBroken map[string]bool) error {
	// A recursive listing would walk through links, and omit those to empty folders.
	recursive := !store.TraitsOf(st).Links
	for entry, err := range objects.List(ctx, st, dir, recursive) {
		switch {
		case err != nil && entry.Link == "":
			return err
		case err != nil:
			isBroken[entry.Link] = true
		case entry.Link != "" && (entry.Folder || entry.Link != entry.Key):
			isBroken[entry.Link] = false
		case entry.Folder:
			if err := c.list(ctx, st, entry.Key, isBroken); err != nil {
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

// chunksByFolder returns the chunks that the documents imply in each folder.
func (c *contents) chunksByFolder(ctx context.Context, st store.Store) (map[string]Chunks, error) {
	byFolder := map[string]Chunks{}
	note := func(document string, chunks Chunks) {
		folder, _ := path.Split(document)
		folder = strings.TrimSuffix(folder, "/")
		byFolder[folder] = max(byFolder[folder], chunks)
	}
	for _, key := range c.documents {
		chunks, err := ChunksBeside(ctx, st, key)
		if err != nil {
			return nil, err
		}
		note(key, chunks)
	}
	for _, key := range c.brokenLinks {
		switch path.Base(key) {
		case metadata.ArrayV2:
			note(key, AnyChunks)
		case metadata.NodeV3:
			note(key, PrefixedChunks)
		}
	}
	return byFolder, nil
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
