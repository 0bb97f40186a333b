package migrating

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gozarr/zarr/codec"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/format/registry"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/nodetree"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

func (m *migration) plan(ctx context.Context) error {
	for _, parent := range keypath.Ancestors(m.root) {
		n, err := hierarchy.Load(ctx, m.store, parent)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && n.Format == 2 {
			return fmt.Errorf("%w: the node lies in a v2 group, whose readers would lose it; migrate that group", fs.ErrInvalid)
		}
	}
	stored, err := nodetree.Load(ctx, m.store, m.root)
	if err != nil {
		return err
	}
	for _, member := range stored[1:] {
		if err := hierarchy.RefuseLink(ctx, m.store, member.Path); err != nil {
			return err
		}
	}
	meaning := convention.New(stored.Metadata())
	err = m.planNodes(ctx, stored, meaning)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, errOtherVersion) {
		// The v3 metadata may be that of a migration that the first release began.
		asReleased := m.planNodes(ctx, stored, nil)
		if asReleased == nil && m.hasBegun(stored) {
			m.Warn("an earlier release began this migration, and it ends as that planned it, without adapting OME-Zarr, NCZarr or GDAL metadata")
			return nil
		}
	}
	if err != nil {
		return err
	}
	for i, member := range m.tree {
		if m.converted[i] && member.Array != nil {
			noteExtensions(meaning, member)
		}
	}
	for _, warning := range meaning.Warnings() {
		m.Warn(warning)
	}
	return nil
}

// noteExtensions names an array's codecs that are not standard. A reader that has one in v2 may lack it in v3, and a migration cannot be undone.
func noteExtensions(meaning *convention.Dataset, member metadata.Member) {
	for _, spec := range member.Array.Codecs {
		if !metadata.IsEngineCodec(spec.Name) && !registry.IsStandard(spec.Name) {
			meaning.Notef(member.Path, "in Zarr v3 it needs the codec %q, which is not in the specification, "+
				"so some programs that read it in v2 will not; a copy can give it another", spec.Name)
		}
	}
}

// hasBegun reports whether a node that is to be converted has v3 metadata already.
func (m *migration) hasBegun(stored nodetree.Tree) bool {
	for i, member := range stored {
		if m.converted[i] && member.Docs[metadata.NodeV3] != nil {
			return true
		}
	}
	return false
}

var errOtherVersion = errors.New("a migration cannot be undone, so make a copy instead")

// planNodes converts the nodes. With a nil meaning it goes by xarray's convention alone, as the first release did.
func (m *migration) planNodes(ctx context.Context, stored nodetree.Tree, meaning *convention.Dataset) error {
	m.tree = stored.Metadata()
	m.converted = make([]bool, len(stored))
	consolidated := make([]bool, len(stored))
	problems := make([]error, len(stored))
	err := sched.Each(ctx, store.TraitsOf(m.store).Reads, len(stored), func(i int) (err error) {
		consolidated[i], err = m.planNode(ctx, i, stored[i].Node, meaning)
		problems[i] = errs.In(stored[i].Rel, err)
		return nil
	})
	if err := errors.Join(append(problems, err)...); err != nil {
		return err
	}
	if meaning != nil && slices.Contains(m.converted, true) {
		if err := meaning.CheckConvertible(); err != nil {
			return fmt.Errorf("%w; %w", err, errOtherVersion)
		}
	}
	return job.Consolidate(m.tree, consolidated)
}

// planNode converts the i-th node of the tree, and reports whether it is a consolidated group.
func (m *migration) planNode(ctx context.Context, i int, stored *handle.Node, meaning *convention.Dataset) (consolidated bool, err error) {
	if consolidated, err = hierarchy.IsConsolidated(ctx, m.store, stored.Path, stored.Node); err != nil {
		return false, err
	}
	old := stored
	hasV3 := stored.Docs[metadata.NodeV3] != nil
	if hasV3 {
		v2, err := hierarchy.Load(ctx, withoutV3{m.store, stored.Path}, stored.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return consolidated, nil
		}
		if err != nil {
			return false, err
		}
		if old, err = stored.With(v2); err != nil {
			return false, err
		}
		was, err := hierarchy.IsConsolidated(ctx, m.store, old.Path, v2)
		if err != nil {
			return false, err
		}
		consolidated = consolidated || was
	}
	converted, err := convert(ctx, m.tree[i].Path, old, meaning)
	if err == nil && hasV3 {
		converted, err = m.replaceV3(stored, converted)
	}
	m.tree[i].Node = converted
	m.converted[i] = true
	return consolidated, err
}

// convert returns the v3 metadata of a v2 node. That of an array reads its chunks where they are.
func convert(ctx context.Context, rel string, old *handle.Node, meaning *convention.Dataset) (*metadata.Node, error) {
	spec := metadata.Spec{Attrs: old.Attrs}
	switch {
	case old.Array != nil && old.Array.Opaque != nil:
		return nil, old.Unreadable
	case meaning != nil:
		spec = meaning.Convert(rel, old.Node, convention.Target{Format: 3, InGroup: old.Path != "", InPlace: true})
	case old.Array != nil:
		spec = convention.AsFormat(old.SpecWithoutNCZarr(), 3, old.Path != "")
	}
	if old.Array == nil {
		return metadata.Build(old.Path, 3, nil, spec.Attrs)
	}
	keys, err := old.Pipeline.StoredKeys(ctx)
	if err != nil {
		return nil, err
	}
	spec.Keys = metadata.KeyEncoding(keys.Key("", []int{0, 0}))
	converted, err := describeStored(spec)
	if err != nil {
		return nil, errs.In("in Zarr v3", metadata.WithoutDocument(err))
	}
	for object, err := range old.Pipeline.Objects(ctx) {
		if err != nil {
			return nil, err
		}
		if object.Coords == nil {
			continue
		}
		start, shape := old.Array.Grid.Box(object.Coords, spec.Shape)
		alike, err := job.DecodeAlike(ctx, old, converted, blocks.Box{Start: start, Shape: shape})
		if err == nil && !alike {
			err = fmt.Errorf("%w: in Zarr v3 these filters would give other values", codec.ErrUnsupported)
		}
		return converted, err
	}
	return converted, nil
}

// describeStored is [handle.Describe] for chunks that exist, so that a codec of numcodecs, such as pcodec, needs no encoder.
func describeStored(spec metadata.Spec) (*metadata.Node, error) {
	described, err := handle.Describe(spec)
	if described == nil || err == nil {
		return described, err
	}
	spec.Codecs = slices.DeleteFunc(slices.Clone(spec.Codecs), func(c codec.Spec) bool {
		entry := registry.Lookup(c.Name, 3)
		return entry.Writing == registry.NotWritten && entry.Formats == registry.PrefixedInV3
	})
	_, err = handle.Describe(spec)
	return described, err
}

// covers reports whether an array reads every stored value of another in the same folder.
func covers(a, other *metadata.Array) bool {
	return a != nil && a.DType == other.DType &&
		a.Keys.Prefixed == other.Keys.Prefixed && a.Keys.Separator == other.Keys.Separator &&
		slices.Equal(a.Grid.Largest(), other.Grid.Largest()) &&
		slices.EqualFunc(a.Shape, other.Shape, func(mine, theirs int) bool { return mine >= theirs })
}

// withoutV3 hides the v3 document of one folder.
type withoutV3 struct {
	store.Store
	dir string
}

func (s withoutV3) Open(ctx context.Context, key string, first store.Range) (store.Object, error) {
	if key == keypath.Join(s.dir, metadata.NodeV3) {
		return nil, fs.ErrNotExist
	}
	return s.Store.Open(ctx, key, first)
}

// replaceV3 returns what a node becomes that has v3 metadata already, given the conversion of its v2 metadata.
func (m *migration) replaceV3(stored *handle.Node, converted *metadata.Node) (*metadata.Node, error) {
	doc := metadata.WithoutConsolidated(stored.Docs[metadata.NodeV3])
	if jsondoc.Equal(doc, converted.Docs[metadata.NodeV3]) {
		return converted, nil
	}
	if stored.Array != nil && !covers(converted.Array, stored.Array) {
		return nil, fmt.Errorf("%w: its %s describes values that its v2 metadata does not; remove whichever is out of date", job.ErrMismatch, metadata.NodeV3)
	}
	if !m.Overwrite {
		return nil, fmt.Errorf("beside its v2 metadata, another %s: %w", metadata.NodeV3, fs.ErrExist)
	}
	attrs := maps.Clone(stored.Attrs)
	for name, value := range converted.Attrs {
		if other, both := attrs[name]; both && !jsondoc.Equal(value, other) {
			return nil, fmt.Errorf("%w: its v2 and v3 metadata disagree on the attribute %q; remove whichever is out of date", job.ErrMismatch, name)
		}
		attrs[name] = value
	}
	return converted.WithAttrs(stored.Path, attrs)
}
