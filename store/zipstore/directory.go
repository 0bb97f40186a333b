package zipstore

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/gozarr/zarr/store"
)

const (
	// tailSize covers the end record with the longest comment, and the whole
	// directory of an archive of some thousands of entries.
	tailSize = 256 << 10
	// directoryBlock is how much of a longer directory is read at a time.
	directoryBlock = 8 << 20
)

// nodeDocuments are the files that make a folder a node.
var nodeDocuments = []string{"zarr.json", ".zgroup", ".zarray"}

// directory is what an archive's central directory says.
type directory struct {
	entries map[string]*entry // by key
	others  []*entry          // files that have no key, which a rewrite keeps
	folder  string            // the enclosing folder, with its slash
	comment string
	links   bool // some entry is a symbolic link
}

func readDirectory(ctx context.Context, archive store.Object) (directory, error) {
	source := &blockReader{ctx: ctx, object: archive}
	parsed, err := zip.NewReader(source, archive.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return directory{}, err
	}
	if source.err != nil {
		return directory{}, source.err
	}
	source.locating = true
	byName := make(map[string]*entry, len(parsed.File))
	for _, file := range parsed.File {
		name := cleanName(&file.FileHeader)
		if name == "" || strings.HasSuffix(name, "/") {
			continue
		}
		// archive/zip tells where an entry's header is only by asking for it.
		source.located = -1
		_, _ = file.DataOffset()
		byName[name] = &entry{FileHeader: &file.FileHeader, name: name, source: archive, header: source.located}
	}
	source.block = nil

	dir := directory{entries: make(map[string]*entry, len(byName)), folder: enclosingFolder(byName), comment: parsed.Comment}
	for name, e := range byName {
		if key, ok := strings.CutPrefix(name, dir.folder); ok && !isFinderFile(name) && store.CheckKey(key) == nil {
			dir.entries[key] = e
			dir.links = dir.links || e.isLink()
		} else {
			dir.others = append(dir.others, e)
		}
	}
	return dir, nil
}

// isFinderFile reports whether macOS put the file beside what was archived.
func isFinderFile(name string) bool {
	return strings.HasPrefix(name, "__MACOSX/") || name == ".DS_Store"
}

// enclosingFolder returns the outermost folder that is a Zarr node and holds
// every file, or "" if that is the top of the archive or there is none.
func enclosingFolder(files map[string]*entry) string {
	common, first := "", true
	for name := range files {
		if isFinderFile(name) {
			continue
		}
		if first {
			common, _ = path.Split(name)
			first = false
		}
		for !strings.HasPrefix(name, common) {
			common, _ = path.Split(common[:len(common)-1])
		}
	}
	for end := range len(common) {
		if common[end] != '/' {
			continue
		}
		for _, document := range nodeDocuments {
			if files[common[:end+1]+document] != nil {
				return common[:end+1]
			}
		}
	}
	return ""
}

var errLocating = errors.New("only the offset was wanted")

// blockReader turns the small reads of archive/zip into a few large ones.
type blockReader struct {
	ctx    context.Context // io.ReaderAt has no other way to take it
	object store.Object
	block  []byte
	start  int64
	err    error // kept, since archive/zip takes some failures for the directory's end

	locating bool
	located  int64
}

func (b *blockReader) ReadAt(p []byte, off int64) (int, error) {
	if b.locating {
		b.located = off
		return 0, errLocating
	}
	size := b.object.Size()
	if off < 0 {
		return 0, zip.ErrFormat
	}
	if off >= size {
		return 0, io.EOF
	}
	end := min(off+int64(len(p)), size)
	if off < b.start || end > b.start+int64(len(b.block)) {
		b.start = min(off, max(size-tailSize, 0))
		b.block = make([]byte, max(end, min(off+directoryBlock, size))-b.start)
		if err := b.object.ReadAt(b.ctx, b.block, b.start); err != nil {
			b.block, b.err = nil, fmt.Errorf("read the directory: %w", err)
			return 0, b.err
		}
	}
	if n := copy(p, b.block[off-b.start:]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}
