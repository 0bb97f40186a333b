package meta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/objects"
	"github.com/gozarr/zarr/store"
)

// summary is the consolidated metadata of a group. Its entries are documents,
// by the path of their node in v3 and by their own key in v2.
type summary struct {
	format  int
	entries Doc
}

func summaryName(format int) string {
	if format == 2 {
		return SummaryV2
	}
	return NodeV3
}

// summaryIn returns the summary that a document holds, which aliases it.
func summaryIn(doc Doc, format int) (summary, bool) {
	if format == 3 {
		doc, _ = doc[summaryKeyV3].(Doc)
	}
	entries, ok := doc["metadata"].(Doc)
	return summary{format, entries}, ok
}

// set replaces the entries of the node at a relative path. A node of the other format has none.
func (s summary) set(at string, docs Docs) {
	if s.format == 2 {
		for _, name := range []string{ArrayV2, GroupV2, AttrsV2} {
			if delete(s.entries, objects.Join(at, name)); docs[name] != nil {
				s.entries[objects.Join(at, name)] = docs[name]
			}
		}
		return
	}
	if delete(s.entries, at); at != "" && docs[NodeV3] != nil {
		doc := maps.Clone(docs[NodeV3])
		delete(doc, summaryKeyV3) // a child's own summary may be out of date
		s.entries[at] = doc
	}
}

// addParents adds the groups that are implied by their members, which Python requires.
func (s summary) addParents() {
	for _, key := range slices.Collect(maps.Keys(s.entries)) {
		for dir := path.Dir(key); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if s.format == 3 && s.entries[dir] == nil {
				s.entries[dir] = Doc{"zarr_format": 3, "node_type": "group", "attributes": Doc{}}
			} else if s.format == 2 && s.entries[dir+"/"+GroupV2] == nil && s.entries[dir+"/"+ArrayV2] == nil {
				s.entries[dir+"/"+GroupV2] = Doc{"zarr_format": 2}
			}
		}
	}
}

func (s summary) members(dir string) ([]Member, error) {
	nodes := map[string]Docs{}
	for key, value := range s.entries {
		at, name := strings.Trim(key, "/"), NodeV3
		if s.format == 2 {
			at, name = path.Split(at)
			at = strings.TrimSuffix(at, "/")
		}
		doc, ok := value.(Doc)
		if !ok || at == "" {
			continue
		}
		if !fs.ValidPath(at) || at == "." {
			return nil, &Error{objects.Join(dir, summaryName(s.format)), "metadata", fmt.Errorf("%q is not the path of a member", at)}
		}
		if strings.Count(at, "/") > maxWalkDepth {
			return nil, fmt.Errorf("consolidated metadata: the depth of %.60q is %w of %d", at, objects.ErrLimit, maxWalkDepth)
		}
		if nodes[at] == nil {
			nodes[at] = Docs{}
		}
		nodes[at][name] = doc
	}
	var members []Member
	for at, docs := range nodes {
		if s.format == 2 && docs[ArrayV2] == nil && docs[GroupV2] == nil {
			continue
		}
		node, err := Parse(objects.Join(dir, at), docs)
		if err != nil {
			return nil, fmt.Errorf("consolidated metadata: %w", err)
		}
		members = append(members, Member{at, node})
	}
	members = append(members, impliedGroups(members, s.format)...)
	sortMembers(members)
	return members, nil
}

// impliedGroups returns the folders above members that are not listed, as Walk gives them.
func impliedGroups(members []Member, format int) (groups []Member) {
	listed := map[string]bool{".": true}
	for _, m := range members {
		listed[m.Path] = true
	}
	for _, m := range members {
		for dir := path.Dir(m.Path); !listed[dir]; dir = path.Dir(dir) {
			listed[dir] = true
			groups = append(groups, Member{dir, &Node{Format: format, Attrs: Doc{}}})
		}
	}
	return groups
}

// LoadSummary returns the members that the consolidated metadata of a group
// lists, and whether it has any. In v3 that is what group was loaded with.
func LoadSummary(ctx context.Context, st store.Store, dir string, group *Node) (members []Member, ok bool, err error) {
	doc := group.Docs[NodeV3]
	if group.Format == 2 {
		if doc, err = LoadDoc(ctx, st, objects.Join(dir, SummaryV2)); err != nil {
			return nil, false, err
		}
	}
	s, ok := summaryIn(doc, group.Format)
	if ok {
		members, err = s.members(dir)
	}
	return members, ok, err
}

// Consolidate stores a summary of the group in the folder dir, built from its members' own documents.
func Consolidate(ctx context.Context, st store.Writer, dir string, format int) error {
	return UpdateDoc(ctx, st, objects.Join(dir, summaryName(format)), func(doc Doc) (Doc, error) {
		own, err := loadDocs(ctx, st, dir)
		if err != nil {
			return nil, err
		}
		members, err := Walk(ctx, st, dir, format, true)
		if err != nil {
			return nil, err
		}
		s := summary{format, Doc{}}
		s.set("", own)
		for _, m := range members {
			if m.Format != format {
				return nil, fmt.Errorf("%q is in Zarr v%d, which the summary of a v%d group cannot hold", m.Path, m.Format, format)
			}
			s.set(m.Path, m.Docs)
		}
		if s.addParents(); format == 2 {
			return Doc{"zarr_consolidated_format": 1, "metadata": s.entries}, nil
		}
		if doc == nil {
			return nil, &NotFoundError{Dir: dir}
		}
		doc[summaryKeyV3] = Doc{"kind": "inline", "must_understand": false, "metadata": s.entries}
		return doc, nil
	})
}

// Refresh brings every summary that covers the node in the folder dir up to date with it.
func Refresh(ctx context.Context, st store.Writer, dir string, format int) error {
	groups := Ancestors(dir)
	if format == 2 {
		groups = append(groups, dir) // its own attributes are in its summary
	}
	for _, group := range groups {
		err := UpdateDoc(ctx, st, objects.Join(group, summaryName(format)), func(doc Doc) (Doc, error) {
			s, ok := summaryIn(doc, format)
			if !ok {
				return nil, nil
			}
			// Reading the node only now lets the last of several writers win.
			at := objects.Relative(group, dir)
			docs, err := loadDocs(ctx, st, dir)
			if errors.Is(err, fs.ErrNotExist) {
				maps.DeleteFunc(s.entries, func(key string, _ any) bool { return strings.HasPrefix(key, at+"/") })
			} else if err != nil {
				return nil, err
			}
			s.set(at, docs)
			s.addParents()
			return doc, nil
		})
		if err != nil {
			return fmt.Errorf("the change is stored, but the consolidated metadata is now out of date: %w", err)
		}
	}
	return nil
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
