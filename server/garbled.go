package server

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// garbled has the paths that a client asks for if it puts a member's name in a URL without escapes, as
// zarr-python does. A 404 there would make it read the whole array as the fill value.
type garbled struct {
	// cut has the paths that end where a name has "#" or "?", and unescaped those of nodes with a name such as "%41".
	cut, unescaped sync.Map
}

// note enters the members of the group in dir.
func (g *garbled) note(dir string, members []metadata.Member, warn func(string)) {
	isMember := map[string]bool{}
	for _, m := range members {
		isMember[keypath.Join(dir, m.Path)] = true
	}
	for name := range isMember {
		asked, paths := name, &g.unescaped
		if end := strings.IndexAny(name, "#?"); end >= 0 {
			asked = name[:end]
			paths = &g.cut
		}
		if plain, err := url.PathUnescape(asked); err == nil {
			asked = plain
		}
		if asked == name {
			continue
		}
		warn(name + " must be escaped in a URL; a client that does not, such as zarr-python, cannot read it")
		// Another member's absent chunks are truly absent.
		if paths == &g.cut || !isMember[asked] {
			paths.Store(asked, true)
		}
	}
}

func (g *garbled) has(key string) bool {
	_, isCut := g.cut.Load(key)
	return isCut || slices.ContainsFunc(keypath.Ancestors(key), func(dir string) bool {
		_, found := g.unescaped.Load(dir)
		return found
	})
}
