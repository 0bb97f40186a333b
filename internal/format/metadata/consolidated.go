package metadata

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/keypath"
)

// Consolidated is the consolidated metadata of a group.
type Consolidated struct {
	format int
	// entries are documents, by the path of their node in v3 and by their own key in v2.
	entries Doc
}

// ConsolidatedName returns the name of the document that holds a group's consolidated metadata.
func ConsolidatedName(format int) string {
	if format == 2 {
		return ConsolidatedV2
	}
	return NodeV3
}

// ConsolidatedIn returns the consolidated metadata in a document, if it has any. The result aliases the document.
func ConsolidatedIn(doc Doc, format int) (Consolidated, bool) {
	if format == 3 {
		doc, _ = doc[consolidatedKeyV3].(Doc)
	}
	entries, ok := doc["metadata"].(Doc)
	return Consolidated{format, entries}, ok
}

// set replaces the entries of the node at a relative path. A node of the other format has none.
func (c Consolidated) set(at string, docs Docs) {
	if c.format == 2 {
		for _, name := range []string{ArrayV2, GroupV2, AttrsV2} {
			delete(c.entries, keypath.Join(at, name))
			if docs[name] != nil {
				c.entries[keypath.Join(at, name)] = docs[name]
			}
		}
		return
	}
	delete(c.entries, at)
	if at != "" && docs[NodeV3] != nil {
		c.entries[at] = WithoutConsolidated(docs[NodeV3]) // a member's own may be out of date
	}
}

// addParents adds the groups that are implied by their members, which Python requires.
func (c Consolidated) addParents() {
	for _, key := range slices.Collect(maps.Keys(c.entries)) {
		for dir := path.Dir(key); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if c.format == 3 && c.entries[dir] == nil {
				c.entries[dir] = Doc{"zarr_format": json.Number("3"), "node_type": "group", "attributes": Doc{}}
			} else if c.format == 2 && c.entries[dir+"/"+GroupV2] == nil && c.entries[dir+"/"+ArrayV2] == nil {
				c.entries[dir+"/"+GroupV2] = Doc{"zarr_format": json.Number("2")}
			}
		}
	}
}

// Nodes returns the documents of each member, by its path. If some entries are
// malformed, it returns the rest along with the error.
func (c Consolidated) Nodes(dir string) (map[string]Docs, error) {
	nodes := map[string]Docs{}
	var fault error
	for key, value := range c.entries {
		at, name := strings.Trim(c.withSlashes(key), "/"), NodeV3
		if c.format == 2 {
			at, name = path.Split(at)
			at = strings.TrimSuffix(at, "/")
		}
		doc, ok := value.(Doc)
		switch {
		case at == "" || !IsDocument(name) || isNoAttrs(value):
		case !ok:
			fault = &errs.MetadataError{Key: keypath.Join(dir, ConsolidatedName(c.format)), Field: "metadata", Err: fmt.Errorf("the entry %q is not an object", key)}
		case !fs.ValidPath(at) || at == ".":
			fault = &errs.MetadataError{Key: keypath.Join(dir, ConsolidatedName(c.format)), Field: "metadata", Err: fmt.Errorf("%q is not the path of a member", at)}
		case strings.Count(at, "/") > MaxDepth:
			fault = fmt.Errorf("consolidated metadata: the depth of %.60q is %w of %d", at, errs.ErrLimit, MaxDepth)
		case nodes[at] == nil:
			nodes[at] = Docs{name: doc}
		default:
			nodes[at][name] = doc
		}
	}
	maps.DeleteFunc(nodes, func(_ string, docs Docs) bool {
		return c.format == 2 && docs[ArrayV2] == nil && docs[GroupV2] == nil
	})
	return nodes, fault
}

// withSlashes returns the key of an entry with slashes for the backslashes of a Windows path.
// A backslash is part of a name unless a document's name follows it, or it follows a listed group.
func (c Consolidated) withSlashes(key string) string {
	parent, _, found := strings.Cut(key, `\`)
	if !found {
		return key
	}
	last := key[strings.LastIndex(key, `\`)+1:]
	if IsDocument(last) || c.entries[parent] != nil || c.entries[parent+"/"+GroupV2] != nil {
		return strings.ReplaceAll(key, `\`, "/")
	}
	return key
}

// useSlashes renames the entries that have Windows paths.
func (c Consolidated) useSlashes() {
	renamed := make(Doc, len(c.entries))
	for key, value := range c.entries {
		renamed[c.withSlashes(key)] = value
	}
	clear(c.entries)
	maps.Copy(c.entries, renamed)
}

// Members returns the nodes that are listed for the group in the folder dir, each group before its members.
func (c Consolidated) Members(dir string) ([]Member, error) {
	nodes, err := c.Nodes(dir)
	if err != nil {
		return nil, err
	}
	var members []Member
	for at, docs := range nodes {
		node, err := Parse(keypath.Join(dir, at), docs)
		if err != nil {
			return nil, fmt.Errorf("consolidated metadata: %w", err)
		}
		members = append(members, Member{at, node})
	}
	members = append(members, impliedGroups(members, c.format)...)
	SortMembers(members)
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

// Consolidate returns the document that holds the consolidated metadata of a group
// with the given documents and members. Their paths are relative to the group.
func Consolidate(format int, own Docs, members []Member) (Doc, error) {
	c := Consolidated{format, Doc{}}
	c.set("", own)
	for _, m := range members {
		if m.Format != format {
			return nil, fmt.Errorf("%q is in Zarr v%d, which the consolidated metadata of a v%d group cannot hold", m.Path, m.Format, format)
		}
		c.set(m.Path, m.Docs)
	}
	c.addParents()
	if format == 2 {
		return Doc{"zarr_consolidated_format": json.Number("1"), "metadata": c.entries}, nil
	}
	doc := maps.Clone(own[NodeV3])
	doc[consolidatedKeyV3] = Doc{"kind": "inline", "must_understand": false, "metadata": c.entries}
	return doc, nil
}

// Update replaces the entries of some nodes, by their paths relative to the group.
// A node with no documents is removed, with all below it.
func (c Consolidated) Update(nodes map[string]Docs) {
	c.useSlashes()
	for at, docs := range nodes {
		if docs == nil {
			maps.DeleteFunc(c.entries, func(key string, _ any) bool { return keypath.IsWithin(key, at) })
		}
	}
	for at, docs := range nodes {
		c.set(at, docs)
	}
	c.addParents()
}

// WithoutConsolidated returns a node's v3 document without any consolidated metadata.
func WithoutConsolidated(doc Doc) Doc {
	doc = maps.Clone(doc)
	delete(doc, consolidatedKeyV3)
	return doc
}
