package icestore

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gozarr/zarr/internal/format/icechunk"
	"github.com/gozarr/zarr/internal/format/jsondoc"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
)

const groupDoc = `{"zarr_format":3,"node_type":"group"}`

// arrayDoc describes an array of bytes in chunks of one element.
func arrayDoc(shape ...int) string {
	list := func(n []int) string { return strings.ReplaceAll(fmt.Sprint(n), " ", ",") }
	return `{"zarr_format":3,"node_type":"array","data_type":"uint8","fill_value":0,"codecs":[{"name":"bytes"}],"shape":` + list(shape) +
		`,"chunk_key_encoding":{"name":"default"},"chunk_grid":{"name":"regular","configuration":{"chunk_shape":` + list(slices.Repeat([]int{1}, len(shape))) + `}}}`
}

func withNote(doc, note string) string {
	return doc[:len(doc)-1] + `,"attributes":{"note":` + note + `}}`
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fresh(t testing.TB, st store.Writer) *Repository {
	t.Helper()
	r, err := Init(t.Context(), st, Options{})
	check(t, err)
	return r
}

func begin(t testing.TB, r *Repository) *Transaction {
	t.Helper()
	tx, err := r.Begin(t.Context(), "main")
	check(t, err)
	return tx
}

// do makes changes: "KEY=VALUE" puts, "-KEY" deletes, and "FROM>TO" moves.
func do(t testing.TB, tx *Transaction, changes ...string) *Transaction {
	t.Helper()
	for _, c := range changes {
		if key, value, isPut := strings.Cut(c, "="); isPut {
			put(t, tx, key, []byte(value))
		} else if from, to, isMove := strings.Cut(c, ">"); isMove {
			check(t, tx.RenameFolder(t.Context(), from, to))
		} else {
			check(t, tx.Delete(t.Context(), c[1:], store.Condition{}))
		}
	}
	return tx
}

func committed(t testing.TB, tx *Transaction) string {
	t.Helper()
	id, err := tx.Commit(t.Context(), "test", nil)
	check(t, err)
	return id
}

func contents(t testing.TB, st store.Store) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, key := range keysOf(t, st, "", true) {
		value, err := read(t.Context(), st, key)
		check(t, err)
		all[key] = string(value)
	}
	return all
}

func expect(t testing.TB, st store.Store, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, contents(t, st)); diff != "" {
		t.Fatal(diff)
	}
}

// configure replaces a repository's settings by those in some JSON.
func configure(t testing.TB, r *Repository, settings string) {
	t.Helper()
	items := must.Get(icechunk.EncodeMetadata(map[string]any{"": must.Get(jsondoc.Parse([]byte(settings)))}))
	alter(t, r, func(info *icechunk.Repo) { info.Config = items[0].Value })
}

func alter(t testing.TB, r *Repository, change func(*icechunk.Repo)) {
	t.Helper()
	check(t, r.update(t.Context(), func(info *icechunk.Repo) (revision, error) {
		change(info)
		return revision{updates: []icechunk.Update{{Kind: icechunk.ConfigChanged}}}, nil
	}))
}

func splitBy(n int) string {
	return fmt.Sprintf(`{"manifest":{"splitting":{"split_sizes":[["any_array",[{"condition":"Any","num_chunks":%d}]]]}}}`, n)
}

// checkManifests holds a snapshot to the rules of the schema, which our reader does not need.
func checkManifests(t testing.TB, s *Snapshot) {
	t.Helper()
	for dir, n := range s.nodes {
		if n.array == nil {
			continue
		}
		for order, m := range n.array.Manifests {
			refs := must.Get(s.repository.manifests.get(t.Context(), s.manifestFile(m.ID))).Refs(n.ID)
			if refs.Len() == 0 || int(s.manifests[m.ID].Refs) != refs.Len() {
				t.Fatalf("%s: a manifest has %d references, and is listed with %d", dir, refs.Len(), s.manifests[m.ID].Refs)
			}
			for i := range refs.Len() {
				if coords := refs.AppendCoords(nil, i); !n.array.answersFor(box{order: order}, coords) {
					t.Fatalf("%s: %v lies outside its manifest's extents %v, or the array", dir, coords, m.Extents)
				}
			}
			for _, other := range n.array.Manifests[:order] {
				overlap := true
				for axis, e := range m.Extents {
					overlap = overlap && e.From < other.Extents[axis].To && other.Extents[axis].From < e.To
				}
				if overlap {
					t.Fatalf("%s: the extents %v and %v overlap", dir, m.Extents, other.Extents)
				}
			}
		}
	}
}

// A transaction, one that is given its changes, and their commits all agree with a plain store.
func TestRandomChanges(t *testing.T) {
	for seed := range uint64(10) {
		random, st, model := rand.New(rand.NewPCG(seed, 1)), store.Memory(), store.Memory()
		r := fresh(t, st)
		tx, twin := begin(t, r), begin(t, r)
		shapes := map[string][]int{}
		// origins has the committed name of each array that has one. No such array may come to a name in deleted.
		origins, deleted := map[string]string{}, map[string]bool{}
		set := func(key, value string) {
			put(t, tx, key, []byte(value))
			put(t, model, key, []byte(value))
		}
		remove := func(key string) {
			check(t, errors.Join(tx.Delete(t.Context(), key, store.Condition{}), model.Delete(t.Context(), key, store.Condition{})))
		}
		set("zarr.json", groupDoc)
		for step := range 300 {
			name, other := string(rune('a'+random.IntN(4))), string(rune('a'+random.IntN(4)))
			shape, choice := shapes[name], random.IntN(100)
			chunk := func() string { return fmt.Sprintf("%s/c/%d/%d", name, random.IntN(shape[0]), random.IntN(shape[1])) }
			switch {
			case shape == nil || choice < 6:
				shape = []int{1 + random.IntN(9), 1 + random.IntN(9)}
				for _, key := range keysOf(t, model, name+"/c", true) {
					if i, j := int(key[4]-'0'), int(key[6]-'0'); i >= shape[0] || j >= shape[1] {
						remove(key)
					}
				}
				shapes[name] = shape
				set(chunk(), "first")
				set(name+"/zarr.json", arrayDoc(shape...))
			case choice < 60:
				for range 1 + random.IntN(4) {
					set(chunk(), strings.Repeat(fmt.Sprint(step), random.IntN(400)))
				}
			case choice < 76:
				remove(chunk())
			case choice < 79 && (origins[name] == name || origins[origins[name]] == ""):
				keys := keysOf(t, model, name, true)
				random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
				for _, key := range keys {
					remove(key)
				}
				deleted[origins[name]] = true
				delete(shapes, name)
				delete(origins, name)
			case choice < 85 && shapes[other] == nil && (origins[name] == "" || !deleted[other]):
				check(t, tx.RenameFolder(t.Context(), name, other))
				for key, value := range contents(t, model) {
					if keypath.IsWithin(key, name) {
						put(t, model, other+key[1:], []byte(value))
						check(t, model.Delete(t.Context(), key, store.Condition{}))
					}
				}
				shapes[other], origins[other] = shape, origins[name]
				delete(shapes, name)
				delete(origins, name)
			case choice < 92:
				check(t, twin.ApplyChanges(t.Context(), must.Get(tx.TakeChanges())))
				expect(t, twin, contents(t, model))
			case choice < 94:
				configure(t, r, []string{"{}", splitBy(2), splitBy(3)}[random.IntN(3)])
			default:
				committed(t, tx)
				clear(deleted)
				for name := range shapes {
					origins[name] = name
				}
				twin = begin(t, r)
				checkManifests(t, twin.Base())
				expect(t, twin.Base(), contents(t, model))
			}
			dir := []string{"", name, name + "/c", name + "/c/1"}[random.IntN(4)]
			for _, recursive := range []bool{false, true} {
				if diff := cmp.Diff(keysOf(t, model, dir, recursive), keysOf(t, tx, dir, recursive)); diff != "" {
					t.Fatalf("seed %d, step %d, listing %q: %s", seed, step, dir, diff)
				}
			}
		}
		expect(t, tx, contents(t, model))
	}
}

func TestAMoveTakesThePlaceOfADeletedNodeOnlyInALaterCommit(t *testing.T) {
	r := fresh(t, store.Memory())
	committed(t, do(t, begin(t, r), "zarr.json="+groupDoc, "old/zarr.json="+arrayDoc(1), "new/zarr.json="+arrayDoc(2)))
	_, err := do(t, begin(t, r), "-old/zarr.json", "new>old").Commit(t.Context(), "test", nil)
	if !errors.Is(err, ErrCannotHold) {
		t.Fatalf("got %v", err)
	}
	committed(t, do(t, begin(t, r), "-old/zarr.json"))
	committed(t, do(t, begin(t, r), "new>old"))
	expect(t, begin(t, r), map[string]string{"zarr.json": groupDoc, "old/zarr.json": arrayDoc(2)})
}
