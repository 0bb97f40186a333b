package icestore

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gozarr/zarr/internal/format/icechunk"
	"github.com/gozarr/zarr/store"
)

// VirtualChunk is a chunk that stays in a file outside the repository.
type VirtualChunk struct {
	// URL is absolute and has the escapes of a URL, such as file:///data/a%20b.nc or s3://bucket/a.nc.
	URL            string
	Offset, Length int64
	// ETag, or else Modified, lets readers refuse a file that has changed. For Icechunk, Modified is rounded up to a second.
	ETag     string
	Modified time.Time
	// OwnTime says that Modified is the file's own time, so that gozarr can refuse a file with any other.
	OwnTime bool
}

// PutVirtual records a virtual chunk, without opening its file. Icechunk follows only the locations for
// which the repository's configuration has a container, so Commit adds those that are missing.
func (t *Transaction) PutVirtual(ctx context.Context, key string, c VirtualChunk) error {
	p, err := placeToPut(ctx, key)
	if err != nil {
		return err
	}
	if p.kind != chunkKey {
		return cannotHold(key, "only a chunk can be virtual")
	}
	ref := &icechunk.ChunkRef{Kind: icechunk.Virtual, Location: c.URL, Offset: c.Offset, Length: c.Length, ETag: c.ETag}
	if c.ETag == "" && !c.Modified.IsZero() {
		seconds := c.Modified.Add(time.Second - 1).Unix()
		if seconds > math.MaxUint32 {
			return cannotHold(key, "its file's time is after the year 2106")
		}
		ref.NotAfter, ref.OwnTime = uint32(max(seconds, 1)), c.OwnTime && seconds > 1
		if ref.OwnTime {
			ref.Modified = c.Modified.UnixNano()
		}
	}
	if err := checkRef(key, ref); err != nil {
		return err
	}
	return t.write(ctx, p, ref, store.Condition{})
}

// checkRef refuses a reference that a reader would.
func checkRef(key string, ref *icechunk.ChunkRef) error {
	if min(ref.Offset, ref.Length) < 0 || max(ref.Offset, ref.Length) > icechunk.MaxOffset {
		return fmt.Errorf("%w: %.300q: no file has %d bytes at offset %d", fs.ErrInvalid, key, ref.Length, ref.Offset)
	}
	if ref.Kind != icechunk.Virtual {
		return nil
	}
	if max(len(ref.Location), len(ref.ETag)) > icechunk.MaxLocationBytes || !utf8.ValidString(ref.Location) || !utf8.ValidString(ref.ETag) {
		return cannotHold(key, "a URL and an ETag must be text of at most %d bytes", icechunk.MaxLocationBytes)
	}
	if _, err := unescaped(ref.Location); err != nil {
		return cannotHold(key, "%.200q is no absolute URL of a file", WithoutSecrets(ref.Location))
	}
	return nil
}

// AddContainer says how the files below a prefix are reached. Commit stores that if one of them needs a container.
func (t *Transaction) AddContainer(c icechunk.Container) error {
	t.steps.Lock()
	defer t.steps.Unlock()
	return t.addContainer(c, &t.journal)
}

func (t *Transaction) addContainer(c icechunk.Container, j *journal) error {
	if err := c.Check(); err != nil {
		return cannotHold(WithoutSecrets(c.Prefix), "%v", err)
	}
	if t.containers[c.Prefix] != c {
		t.containers[c.Prefix] = c
		j.note(record{op: opContainer, container: &c})
	}
	return nil
}

// folderOf returns a location up to the last slash of its path.
func folderOf(location string) string {
	if end := strings.IndexAny(location, "?#"); end >= 0 {
		location = location[:end]
	}
	return location[:strings.LastIndexByte(location, '/')+1]
}

// missingContainers returns those that the files in some folders need. Whoever reads must trust a
// whole container, so there is one for each bucket or top folder, with the longest prefix that will do.
func (t *Transaction) missingContainers(config *icechunk.Config, folders map[string]bool) ([]icechunk.Container, error) {
	offered := slices.Sorted(maps.Keys(t.containers))
	slices.Reverse(offered) // the longest prefix first
	missing, common := map[string]icechunk.Container{}, map[string]string{}
	for dir := range folders {
		if name, isRelative := strings.CutPrefix(dir, "vcc://"); isRelative {
			name, _, _ = strings.Cut(name, "/")
			if !slices.ContainsFunc(config.Containers, func(c icechunk.Container) bool { return c.Name == name }) {
				return nil, cannotHold(dir, "its configuration has no container of that name")
			}
			continue
		}
		// To read, Icechunk looks for a container by the unescaped location.
		plain := unescapeLoosely(dir)
		if config.Covers(plain) {
			continue
		}
		if i := slices.IndexFunc(offered, func(prefix string) bool { return strings.HasPrefix(plain, prefix) }); i >= 0 {
			missing[offered[i]] = t.containers[offered[i]]
			continue
		}
		// Its writers look by the escaped one, so a prefix ends before the first escape if it can.
		dir, _, _ = strings.Cut(dir, "%")
		top := topOf(plain)
		if dir = folderOf(dir); len(dir) < len(top) {
			dir = top
		}
		for prefix, seen := common[top]; seen && !strings.HasPrefix(prefix, dir); {
			dir = folderOf(dir[:len(dir)-1])
		}
		common[top] = dir
	}
	for _, prefix := range common {
		missing[prefix] = icechunk.Container{Prefix: prefix}
		if err := missing[prefix].Check(); err != nil {
			return nil, cannotHold(WithoutSecrets(prefix), "%v", err)
		}
	}
	return slices.Collect(maps.Values(missing)), nil
}

// topOf returns the URL of the bucket, server or top local folder that has a folder.
func topOf(dir string) string {
	_, rest, _ := strings.Cut(dir, "://")
	_, below, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
	return dir[:len(dir)-len(below)]
}
