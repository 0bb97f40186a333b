package copying

// What a repository cannot hold is changed or left out when the copy is planned, and not found out by its commit.

import (
	"fmt"
	"maps"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// fit returns a node as the target's store can hold it. rel is its path below the target.
func (j *Job) fit(rel string, n *metadata.Node) (*metadata.Node, error) {
	transaction, inRepository := store.As[hierarchy.Transaction](j.dst)
	if !inRepository {
		return n, nil
	}
	doc := maps.Clone(n.Docs[metadata.NodeV3])
	if a := n.Array; a == nil {
		delete(doc, "consolidated_metadata")
	} else if a.Unplaced {
		return nil, fmt.Errorf("a repository must know where an array's chunks lie: %w", a.Opaque)
	} else if !a.Keys.Prefixed || a.Keys.Separator != '/' {
		// Icechunk's own store takes no other keys, whatever the document declares.
		doc["chunk_key_encoding"] = metadata.Doc{"name": "default", "configuration": metadata.Doc{"separator": "/"}}
	}
	if cf.HasNonFinite(doc["attributes"]) {
		var t nd.DType
		var fill nd.Fill
		if n.Array != nil {
			t, fill = n.Array.DType, n.Array.Fill
		}
		attrs, err := cf.Finite(n.Attrs, t, fill, func(format string, args ...any) { j.meaning.Notef(rel, format, args...) })
		if err != nil {
			return nil, err
		}
		doc["attributes"] = attrs
	}
	key := keypath.Join(keypath.Join(j.root, rel), metadata.NodeV3)
	document, err := metadata.EncodeDoc(key, doc)
	if err == nil {
		err = transaction.CheckDocument(key, document)
	}
	if err != nil {
		return nil, err
	}
	return n.WithDoc(rel, metadata.NodeV3, doc)
}

// fitTree fits the groups of j.tree, and consolidates the chosen ones unless they lie in a repository.
func (j *Job) fitTree(consolidated []bool) (err error) {
	if !hierarchy.IsTransaction(j.dst) {
		return job.Consolidate(j.tree, consolidated)
	}
	for i, m := range j.tree {
		if m.Array != nil {
			continue
		}
		if j.tree[i].Node, err = j.fit(m.Path, m.Node); err != nil {
			return err
		}
	}
	return nil
}
