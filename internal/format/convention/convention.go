package convention

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
)

// A convention answers for the nodes that follow it, and is silent on all others.
type convention interface {
	// axes returns the axes of an array, or nil.
	axes(d *Dataset, at string) []Axis
	// readsFill reports whether the convention gives an array's fill value one meaning in both formats.
	readsFill(d *Dataset, at string) bool
	// convert edits a node that is on its way to the other format.
	convert(d *Dataset, c *conversion)
	// restore edits the documents that were built anew for an array.
	restore(source, built *metadata.Node)
	// governs reports whether a group says something of the shapes of the arrays below it.
	governs(group *metadata.Node) bool
	// checkGrowth returns why some arrays cannot grow along an axis, or nil.
	checkGrowth(d *Dataset, growing map[string]bool, dim string) error
	// subset edits the nodes of which only a part is kept, or returns why that part would be read wrong.
	subset(d *Dataset, s *subsetting) error
	// files returns the files that belong to a group and are no nodes.
	files(d *Dataset, at string) []File
}

// conventions are asked in this order, and the first that knows an array's axes is right.
var conventions = []convention{ome{}, nczarr{}, gdal{}, vcf{}, xarray{}}

// silent is embedded for the questions on which a convention has nothing to say.
type silent struct{}

func (silent) axes(*Dataset, string) []Axis                        { return nil }
func (silent) readsFill(*Dataset, string) bool                     { return false }
func (silent) convert(*Dataset, *conversion)                       {}
func (silent) restore(_, _ *metadata.Node)                         {}
func (silent) governs(*metadata.Node) bool                         { return false }
func (silent) checkGrowth(*Dataset, map[string]bool, string) error { return nil }
func (silent) subset(*Dataset, *subsetting) error                  { return nil }
func (silent) files(*Dataset, string) []File                       { return nil }

// Dataset is a node and all below it. Paths are relative to that node. It is safe for concurrent use.
type Dataset struct {
	nodes map[string]*metadata.Node
	// arrays lists the paths of the arrays, in order.
	arrays []string
	images omeIndex
	// renumbered has the groups that hold only some of their source's variants.
	renumbered map[string]bool

	mu sync.Mutex
	// notes has the paths that each warning is about.
	notes map[string][]string
}

// New returns the dataset of some nodes, of which the root has the path "".
func New(members []metadata.Member) *Dataset {
	d := &Dataset{nodes: map[string]*metadata.Node{}, notes: map[string][]string{}}
	for _, m := range members {
		d.nodes[m.Path] = m.Node
		if m.Array != nil {
			d.arrays = append(d.arrays, m.Path)
		}
	}
	slices.Sort(d.arrays)
	d.images = indexImages(members)
	return d
}

// array returns nil unless there is an array at the path.
func (d *Dataset) array(at string) *metadata.Array {
	if n := d.nodes[at]; n != nil {
		return n.Array
	}
	return nil
}

// attrs returns nil if there is no node at the path.
func (d *Dataset) attrs(at string) metadata.Doc {
	if n := d.nodes[at]; n != nil {
		return n.Attrs
	}
	return nil
}

// split returns the group that holds a node, and the node's name. The root gives two empty strings.
func split(at string) (group, name string) {
	group, name = path.Split(at)
	return strings.TrimSuffix(group, "/"), name
}

// Notef records something that a job cannot keep of the node or the file at a path.
func (d *Dataset) Notef(at, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notes[text] = append(d.notes[text], at)
}

// Warnings returns a sentence for each thing that was noted, with the paths that it is about.
func (d *Dataset) Warnings() (warnings []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, text := range slices.Sorted(maps.Keys(d.notes)) {
		warnings = append(warnings, ListPaths(d.notes[text])+": "+text)
	}
	return warnings
}

// ListPaths names the first few of some paths, and counts the rest.
func ListPaths(paths []string) string {
	const most = 10
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	text := "/" + strings.Join(paths[:min(len(paths), most)], ", /")
	if len(paths) > most {
		text += fmt.Sprintf(" and %d more", len(paths)-most)
	}
	return text
}

// Target says where a node is converted to.
type Target struct {
	Format int
	// InGroup says that an array is converted along with its group.
	InGroup bool
	// InPlace says that the chunks stay as they are, so that an absent one must read as before.
	InPlace bool
}

// conversion is one node on its way to the other format.
type conversion struct {
	Target
	at     string
	source *metadata.Node
	// spec is what the node becomes. A group has only Attrs.
	spec metadata.Spec
}

// Convert returns the spec under which n, the node at a path, means the same in
// a format. Of a group's spec only Attrs are set.
func (d *Dataset) Convert(at string, n *metadata.Node, to Target) metadata.Spec {
	c := &conversion{Target: to, at: at, source: n}
	if n.Array != nil {
		c.spec = n.Spec()
	} else {
		c.spec.Attrs = metadata.CloneDoc(n.Attrs)
	}
	if n.Format == to.Format {
		return c.spec
	}
	// The others refine what xarray makes of a node.
	for _, each := range slices.Backward(conventions) {
		each.convert(d, c)
	}
	for key := range n.Extensions() {
		d.Notef(at, "the key %q has no place in Zarr v%d, and is dropped", key, to.Format)
	}
	return c.spec
}

// RestoreDetails returns an array that was built from a spec with what only the documents of
// its source say: unknown keys, if the format is the same, and the spellings of conventions.
func RestoreDetails(source, built *metadata.Node) (*metadata.Node, error) {
	edited := *built
	edited.Docs = metadata.Docs{}
	for name, doc := range built.Docs {
		edited.Docs[name] = maps.Clone(doc)
	}
	if source.Format == built.Format {
		maps.Copy(edited.Docs[built.Name()], source.Extensions())
	}
	for _, each := range conventions {
		each.restore(source, &edited)
	}
	return metadata.Parse("", edited.Docs)
}

// File is a file that a convention keeps beside the nodes.
type File struct {
	Path string
	// Expected is true if the dataset is incomplete without it.
	Expected bool
}

// Files returns the files that the conventions know by name, for a store that cannot list.
func (d *Dataset) Files() (files []File) {
	for _, at := range slices.Sorted(maps.Keys(d.nodes)) {
		if d.array(at) != nil {
			continue
		}
		for _, each := range conventions {
			for _, file := range each.files(d, at) {
				file.Path = keypath.Join(at, file.Path)
				files = append(files, file)
			}
		}
	}
	return files
}

// Governs reports whether a group has a say in how the arrays below it may grow.
func Governs(group *metadata.Node) bool {
	return slices.ContainsFunc(conventions, func(each convention) bool { return each.governs(group) })
}

// CheckGrowth returns why the arrays at some paths cannot grow along the axis dim while
// all others stay. If they can, it notes what will then be out of date.
func (d *Dataset) CheckGrowth(paths []string, dim string) error {
	growing := map[string]bool{}
	for _, at := range paths {
		growing[at] = true
	}
	for _, each := range conventions {
		if err := each.checkGrowth(d, growing, dim); err != nil {
			return err
		}
	}
	return nil
}
