package grid

import (
	"strconv"
	"strings"
)

// Keys is a way to name chunks.
type Keys struct {
	// Prefixed keys begin with "c", as in v3's default encoding.
	Prefixed  bool
	Separator byte
	// Undeclared is true for a v2 array that names no separator. That means
	// ".", but some writers nested such arrays' chunks all the same.
	Undeclared bool
}

// Key returns the key of a chunk of the array in the folder dir.
func (k Keys) Key(dir string, coords []int) string {
	key := append(make([]byte, 0, 128), dir...)
	if dir != "" {
		key = append(key, '/')
	}
	if k.Prefixed {
		key = append(key, 'c')
	} else if len(coords) == 0 {
		key = append(key, '0')
	}
	for i, n := range coords {
		if i > 0 || k.Prefixed {
			key = append(key, k.Separator)
		}
		key = strconv.AppendInt(key, int64(n), 10)
	}
	return string(key)
}

// Parse is the inverse of Key for a name relative to the array.
func (k Keys) Parse(name string, rank int) ([]int, bool) {
	words := strings.Split(name, string(k.Separator))
	if len(words) < rank {
		return nil, false
	}
	coords := make([]int, rank)
	for i, word := range words[len(words)-rank:] {
		coords[i], _ = strconv.Atoi(word)
		if coords[i] < 0 {
			return nil, false
		}
	}
	return coords, k.Key("", coords) == name
}

// IsChunkKey reports whether a name relative to an array is a chunk's under any encoding.
func IsChunkKey(name string) bool {
	for _, k := range []Keys{{true, '/', false}, {true, '.', false}, {false, '/', false}, {false, '.', false}} {
		rank := strings.Count(name, string(k.Separator))
		if !k.Prefixed {
			rank++
		}
		if _, ok := k.Parse(name, rank); ok {
			return true
		}
	}
	return false
}
