package zarr_test

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/testing/testenv"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// digest returns the SHA-256 of the selected values in the form that the manifests use:
// packed and little-endian, each variable-length element after its length.
func digest(t *testing.T, a *zarr.Array, selection string) (string, error) {
	sel := must(nd.ParseSelection(selection))
	v := must(nd.New(a.DType(), must(sel.Resolve(a.Shape(), a.Dims())).Shape()...))
	if err := a.Read(t.Context(), sel, v); err != nil {
		return "", err
	}
	e := must(v.Elements())
	for _, s := range e.Strings {
		e.Blobs = append(e.Blobs, []byte(s))
	}
	for _, blob := range e.Blobs {
		e.Bytes = append(binary.LittleEndian.AppendUint32(e.Bytes, uint32(len(blob))), blob...)
	}
	sum := sha256.Sum256(e.Bytes)
	return hex.EncodeToString(sum[:]), nil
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
		check(json.Unmarshal(must(os.ReadFile(filepath.Join(root, "cases.json"))), &cases))
		for _, c := range cases {
			if c.Tier == "image" || c.Tier == "exotic" || strings.HasSuffix(c.Path, ".zip") || strings.Contains(c.ID, "imagecodecs") {
				continue
			}
			local := store.Local(filepath.Join(root, c.Path))
			for name, err := range map[string]error{
				"tuned":   c.read(t, local),
				"general": c.read(t, local, zarr.GeneralPath()),
				"cached":  c.read(t, local, zarr.Cached(zarr.NewCache(1<<20))),
				"remote":  c.read(t, &spyStore{fullStore: local, traits: remoteTraits}),
			} {
				if (err == nil) != (c.Error == nil) {
					t.Errorf("%s, %s: got error %v, want one of %q", c.ID, name, err, c.Error)
				}
			}
		}
	}
}

func (c corpusCase) read(t *testing.T, st store.Store, opts ...zarr.Option) error {
	a, err := zarr.Open(t.Context(), st, c.Node, opts...)
	if err != nil {
		return err
	}
	if err := a.Check(); err != nil {
		return err
	}
	for _, want := range append([]corpusCase{c}, c.Selections...) {
		got, err := digest(t, a, want.Select)
		if err != nil {
			return err
		}
		if got != want.SHA256 && c.Error == nil {
			return fmt.Errorf("wrong values for %q", want.Select)
		}
	}
	return nil
}
