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

	"github.com/gozarr/zarr/internal/engine/objects"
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

// nodes returns the documents of each member, by its path. If some entries are
// malformed, it returns the rest along with the error.
func (s summary) nodes(dir string) (map[string]Docs, error) {
	nodes := map[string]Docs{}
	var fault error
	for key, value := range s.entries {
		at, name := strings.Trim(s.withSlashes(key), "/"), NodeV3
		if s.format == 2 {
			at, name = path.Split(at)
			at = strings.TrimSuffix(at, "/")
		}
		doc, ok := value.(Doc)
		switch {
		case at == "" || !IsDocument(name) || isNoAttrs(value):
		case !ok:
			fault = &Error{objects.Join(dir, summaryName(s.format)), "metadata", fmt.Errorf("the entry %q is not an object", key)}
		case !fs.ValidPath(at) || at == ".":
			fault = &Error{objects.Join(dir, summaryName(s.format)), "metadata", fmt.Errorf("%q is not the path of a member", at)}
		case strings.Count(at, "/") > maxWalkDepth:
			fault = fmt.Errorf("consolidated metadata: the depth of %.60q is %w of %d", at, objects.ErrLimit, maxWalkDepth)
		case nodes[at] == nil:
			nodes[at] = Docs{name: doc}
		default:
			nodes[at][name] = doc
		}
	}
	maps.DeleteFunc(nodes, func(_ string, docs Docs) bool {
		return s.format == 2 && docs[ArrayV2] == nil && docs[GroupV2] == nil
	})
	return nodes, fault
}

// withSlashes returns the key of an entry with slashes for the backslashes of a Windows path.
// A backslash is part of a name unless a document's name follows it, or it follows a listed group.
func (s summary) withSlashes(key string) string {
	parent, _, found := strings.Cut(key, `\`)
	if !found {
		return key
	}
	last := key[strings.LastIndex(key, `\`)+1:]
	if IsDocument(last) || s.entries[parent] != nil || s.entries[parent+"/"+GroupV2] != nil {
		return strings.ReplaceAll(key, `\`, "/")
	}
	return key
}

// useSlashes renames the entries that have Windows paths.
func (s summary) useSlashes() {
	renamed := make(Doc, len(s.entries))
	for key, value := range s.entries {
		renamed[s.withSlashes(key)] = value
	}
	clear(s.entries)
	maps.Copy(s.entries, renamed)
}

func (s summary) members(dir string) ([]Member, error) {
	nodes, err := s.nodes(dir)
	if err != nil {
		return nil, err
	}
	var members []Member
	for at, docs := range nodes {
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
		doc, err = LoadDoc(ctx, st, objects.Join(dir, SummaryV2))
		if doc == nil && err == nil {
			doc, err = loadUndotted(ctx, st, dir)
		}
		if err != nil {
			return nil, false, err
		}
	}
	s, ok := summaryIn(doc, group.Format)
	if ok {
		members, err = s.members(dir)
	}
	return members, ok, err
}

// undottedSummaryV2 is the name that zarr-python 2 gave .zmetadata in a store with nested chunk keys.
const undottedSummaryV2 = "zmetadata"

// loadUndotted returns nil unless a file of that name holds consolidated metadata, since it may be anybody's.
func loadUndotted(ctx context.Context, st store.Store, dir string) (Doc, error) {
	doc, err := LoadDoc(ctx, st, objects.Join(dir, undottedSummaryV2))
	if _, malformed := errors.AsType[*Error](err); malformed || err == nil && doc["zarr_consolidated_format"] == nil {
		return nil, nil
	}
	return doc, err
}

// Consolidate stores a summary of the group in the folder dir, built from its members' own documents.
// A member that has lost those gets them back from the old consolidated metadata, which is their only copy.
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
		previous := doc
		if doc == nil && format == 2 {
			if previous, err = loadUndotted(ctx, st, dir); err != nil {
				return nil, err
			}
		}
		old, _ := summaryIn(previous, format)
		if members, err = restoreLost(ctx, st, dir, old, members); err != nil {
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
		if err := refreshIn(ctx, st, group, dir, format); err != nil {
			return fmt.Errorf("the change is stored, but the consolidated metadata is now out of date: %w", err)
		}
	}
	return nil
}

// refreshIn is Refresh for the consolidated metadata of one group.
func refreshIn(ctx context.Context, st store.Writer, group, dir string, format int) error {
	found := false
	change := func(doc Doc) (Doc, error) {
		s, ok := summaryIn(doc, format)
		if !ok {
			return nil, nil
		}
		found = true
		s.useSlashes()
		// Reading the node only now lets the last of several writers win.
		at := objects.Relative(group, dir)
		docs, err := loadDocs(ctx, st, dir)
		if errors.Is(err, fs.ErrNotExist) {
			maps.DeleteFunc(s.entries, func(key string, _ any) bool { return at == "" || strings.HasPrefix(key, at+"/") })
		} else if err != nil {
			return nil, err
		}
		s.set(at, docs)
		s.addParents()
		return doc, nil
	}
	err := UpdateDoc(ctx, st, objects.Join(group, summaryName(format)), change)
	if err != nil || found || format != 2 {
		return err
	}
	undotted, err := loadUndotted(ctx, st, group)
	if undotted == nil {
		return err
	}
	return UpdateDoc(ctx, st, objects.Join(group, undottedSummaryV2), change)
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
