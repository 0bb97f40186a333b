// Package keypath joins and splits the slash-separated keys of a store, in which
// "" is the root. It imports nothing of the project.
package keypath

import "strings"

// Join returns the key of name in the folder dir. Either may be empty.
func Join(dir, name string) string {
	if dir == "" || name == "" {
		return dir + name
	}
	return dir + "/" + name
}

// Relative is the inverse of Join.
func Relative(dir, key string) string {
	if dir == "" {
		return key
	}
	return key[min(len(dir)+1, len(key)):]
}

// Ancestors returns the folders above dir, from the root down.
func Ancestors(dir string) (ancestors []string) {
	for end := range len(dir) {
		if end == 0 || dir[end] == '/' {
			ancestors = append(ancestors, dir[:end])
		}
	}
	return ancestors
}

// IsWithin reports whether key is dir or lies below it.
func IsWithin(key, dir string) bool {
	return dir == "" || strings.HasPrefix(key+"/", dir+"/")
}

// Levels sorts the places of some keys by their depth, from the root down.
func Levels(keys []string) (levels [][]int) {
	for i, key := range keys {
		depth := len(Ancestors(key))
		for len(levels) <= depth {
			levels = append(levels, nil)
		}
		levels[depth] = append(levels[depth], i)
	}
	return levels
}
