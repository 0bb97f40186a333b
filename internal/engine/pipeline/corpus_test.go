package pipeline

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// digest returns the digest of the selected values.
func digest(t *testing.T, p *Pipeline, dims []string, selection string) (string, error) {
	region := must.Get(must.Get(nd.ParseSelection(selection)).Resolve(p.Shape, dims))
	v := must.Get(nd.New(p.DType, region.Shape()...))
	if err := p.Read(t.Context(), region, v); err != nil {
		return "", err
	}
	e := must.Get(v.Elements())
	return testenv.Digest(e.Bytes, e.Strings, e.Blobs), nil
}

type corpusCase struct {
	ID, Path, Node, Tier, Select, SHA256 string
	Error                                []string
	Selections                           []corpusCase
}

// Every shortcut, and the way that remote stores are read, must agree with the general path on others' bytes.
func TestCorpusReadsAlikeOnEveryPath(t *testing.T) {
	for _, set := range []string{"conformance", "reports", "damaged"} {
		root := testenv.Shared(t, set)
		var cases []corpusCase
		must.Do(json.Unmarshal(must.Get(os.ReadFile(filepath.Join(root, "cases.json"))), &cases))
		for _, c := range cases {
			if c.Tier == "image" || c.Tier == "exotic" || strings.HasSuffix(c.Path, ".zip") || strings.Contains(c.ID, "imagecodecs") {
				continue
			}
			for name, v := range everyPath(store.Local(filepath.Join(root, c.Path))) {
				err := c.read(t, v)
				if (err == nil) != (c.Error == nil) {
					t.Errorf("%s, %s: got error %v, want one of %q", c.ID, name, err, c.Error)
				}
			}
		}
	}
}

func (c corpusCase) read(t *testing.T, v variant) error {
	dir := must.Get(hierarchy.CleanPath(c.Node))
	n, err := hierarchy.Load(t.Context(), v.store, dir)
	if err != nil {
		return err
	}
	if n.Array == nil {
		return errs.ErrNodeType
	}
	if n.Array.Opaque != nil {
		return n.Array.Opaque
	}
	p, err := New(v.store, dir, n.Array.Layout, v.settings)
	if err != nil {
		return err
	}
	for _, want := range append([]corpusCase{c}, c.Selections...) {
		got, err := digest(t, p, n.Array.Dims, want.Select)
		if err != nil {
			return err
		}
		if got != want.SHA256 && c.Error == nil {
			return fmt.Errorf("wrong values for %q", want.Select)
		}
	}
	return nil
}
