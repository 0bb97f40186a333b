package icestore

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/zarr/internal/format/icechunk"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/store"
)

var raceBase = []string{"zarr.json=" + groupDoc, "g/zarr.json=" + groupDoc, "a/zarr.json=" + arrayDoc(4), "a/c/0=old", "a/c/3=old"}

// race is two transactions on raceBase. reason is a part of the second's error, or empty if it rebases.
type race struct {
	First, Second []string
	reason        string
	// stricter is true where Icechunk rebases, and loses a write or leaves a node without its parent.
	stricter bool
}

func races() []race {
	s := func(changes ...string) []string { return changes }
	a := "a/zarr.json="
	return []race{
		{First: s("a/c/1=x"), Second: s("a/c/2=y")},
		{First: s("a/c/0=x"), Second: s("-a/c/3")},
		{First: s("a/c/1=x"), Second: s(a + withNote(arrayDoc(4), "1"))},
		{First: s("a/c/1=x"), Second: s(a+arrayDoc(5), "a/c/4=y")},
		{First: s("b/zarr.json="+arrayDoc(1), "b/c/0=x"), Second: s("c/zarr.json="+arrayDoc(1), "c/c/0=y")},
		{First: s("g/zarr.json=" + withNote(groupDoc, "1")), Second: s("g/b/zarr.json=" + groupDoc)},
		{First: s("-a/zarr.json"), Second: s("-a/zarr.json", "b/zarr.json="+groupDoc)},
		{First: s("a/c/1=x"), Second: s("a>g/a")},
		{s("a/c/1=x"), s("a/c/1=y"), `the chunk [1] of "/a"`, false},
		{s("-a/c/0"), s("a/c/0=y"), `the chunk [0] of "/a"`, false},
		{s("a/c/1=x"), s("-a/c/1"), `the chunk [1] of "/a"`, false},
		{s("-a/c/1", "a/c/2=x"), s("a/c/1=y"), `the chunk [1] of "/a"`, false},
		{s(a+arrayDoc(5), "a/c/4=x"), s(a+arrayDoc(5), "a/c/4=y"), `the metadata of "/a"`, false},
		{s(a + withNote(arrayDoc(4), "1")), s("a/c/1=y"), `the metadata of "/a"`, false},
		{s("g/zarr.json=" + withNote(groupDoc, "1")), s("g/zarr.json=" + withNote(groupDoc, "2")), `the metadata of "/g"`, false},
		{s("-a/zarr.json"), s("a/c/1=y"), `"/a" was deleted`, false},
		{s("-a/zarr.json", a+arrayDoc(4)), s("a/c/1=y"), `"/a" was deleted`, false},
		{s("-g/zarr.json"), s("g/zarr.json=" + withNote(groupDoc, "2")), `"/g" was deleted`, false},
		{s("a/c/1=x"), s("-a/zarr.json"), `"/a" was changed`, false},
		{s("g/zarr.json=" + withNote(groupDoc, "1")), s("-g/zarr.json"), `"/g" was changed`, false},
		{s("b/zarr.json=" + groupDoc), s("b/zarr.json=" + groupDoc), `both made "/b"`, false},
		{s("b/zarr.json=" + arrayDoc(1)), s("b/c/zarr.json=" + groupDoc), `"/b" was made an array`, false},
		{s("g>h"), s("a/c/1=y"), `"/g" was moved to "/h"`, false},
		{s("a/c/3=x"), s(a + arrayDoc(2)), `chunks of "/a" were written`, true},
		{s("a/c/1=x"), s(a + strings.Replace(arrayDoc(4), "uint8", "int8", 1)), `chunks of "/a" were written`, true},
		{s("-g/zarr.json"), s("g/b/zarr.json=" + groupDoc), `"/g" was deleted`, true},
		{s("g/b/zarr.json=" + groupDoc), s("-g/zarr.json"), `"/g/b" was made`, true},
		{s("g/b/zarr.json=" + groupDoc), s("g>h"), `"/g/b" was made`, true},
		{s("b/d/zarr.json=" + groupDoc), s("b/zarr.json=" + arrayDoc(1)), `"/b/d" was made`, true},
		{s("-a/zarr.json", a+arrayDoc(3)), s("-a/zarr.json", a+arrayDoc(2)), `both made "/a"`, true},
	}
}

// finish plays the second side of a race on a branch that has the first.
func (c race) finish(t *testing.T, r *Repository, branch, base string) {
	t.Helper()
	before := must.Get(r.Begin(t.Context(), branch))
	tx := do(t, must.Get(r.BeginAt(t.Context(), branch, base)), c.Second...)
	_, err := tx.Commit(t.Context(), "second", nil)
	after := must.Get(r.Snapshot(t.Context(), Ref{Branch, branch}))
	if c.reason == "" {
		check(t, err)
		want := contents(t, do(t, before, c.Second...))
		expect(t, after, want)
		expect(t, tx, want)
		checkManifests(t, after)
	} else if !errors.Is(err, store.ErrConflict) || !strings.Contains(err.Error(), c.reason) || after.ID() != before.Base().ID() {
		t.Errorf("%.60q after %.60q: %v; want %s", c.Second, c.First, err, c.reason)
	}
}

func TestRaces(t *testing.T) {
	for _, c := range races() {
		r := fresh(t, store.Memory())
		base := committed(t, do(t, begin(t, r), raceBase...))
		committed(t, do(t, begin(t, r), c.First...))
		committed(t, do(t, begin(t, r), "later/zarr.json="+groupDoc))
		c.finish(t, r, "main", base)
	}
}

// After an amendment or an expiry by Icechunk 2.0, no logs lead from the base to the head.
func TestRacesWithoutHistory(t *testing.T) {
	for _, c := range races() {
		if slices.Contains(c.First, "-a/c/1") {
			continue // only a log shows the deletion of an absent chunk
		}
		for _, amended := range []bool{false, true} {
			r := fresh(t, store.Memory())
			base := committed(t, do(t, begin(t, r), raceBase...))
			committed(t, do(t, begin(t, r), c.First...))
			committed(t, do(t, begin(t, r), "later/zarr.json="+groupDoc))
			parent := Ref{SnapshotID, map[bool]string{false: base, true: icechunk.FirstSnapshot.String()}[amended]}
			alter(t, r, func(info *icechunk.Repo) {
				info.Snapshots[info.Branches[0].Snapshot].Parent = must.Get(r.indexOf(t.Context(), info, parent))
			})
			c.finish(t, r, "main", base)
		}
	}
}

func TestCommitAfterResetOrDeletionOfTheBranch(t *testing.T) {
	r := fresh(t, store.Memory())
	first := committed(t, do(t, begin(t, r), raceBase...))
	committed(t, do(t, begin(t, r), "a/c/1=undone"))
	apart, overlapping := do(t, begin(t, r), "a/c/2=y"), do(t, begin(t, r), "a/c/1=undone, and more")
	check(t, r.ResetBranch(t.Context(), "main", Ref{Name: first}))
	if _, err := overlapping.Commit(t.Context(), "", nil); !errors.Is(err, store.ErrConflict) {
		t.Errorf("a change to a chunk that was reset: %v", err)
	}
	committed(t, apart)
	if got := keysOf(t, apart, "a/c", true); !slices.Equal(got, []string{"a/c/0", "a/c/2", "a/c/3"}) {
		t.Errorf("the commit has %v", got)
	}
	check(t, r.CreateBranch(t.Context(), "b", Ref{}))
	tx := do(t, must.Get(r.Begin(t.Context(), "b")), "a/c/0=y")
	check(t, r.DeleteBranch(t.Context(), "b"))
	if _, err := tx.Commit(t.Context(), "", nil); !errors.Is(err, store.ErrConflict) {
		t.Errorf("a commit to a deleted branch: %v", err)
	}
}

func TestRacesWithIcechunk(t *testing.T) {
	t.Parallel()
	dir, cases := t.TempDir(), races()
	r := fresh(t, store.Local(dir, store.NoSync()))
	base := committed(t, do(t, begin(t, r), raceBase...))
	for i, c := range cases {
		branch := fmt.Sprint("ours-", i)
		check(t, r.CreateBranch(t.Context(), branch, Ref{}))
		committed(t, do(t, must.Get(r.Begin(t.Context(), branch)), c.First...))
	}
	answers := decode[[][2]bool](t, partner(t, "race", dir, string(must.Get(json.Marshal(cases)))))
	for i, c := range cases {
		if want := c.reason == "" || c.stricter; answers[i] != [2]bool{want, want} {
			t.Errorf("whether Icechunk rebases %.60q over our %.60q, and over its own: %v", c.Second, c.First, answers[i])
		}
		c.finish(t, r, fmt.Sprint("theirs-", i), base)
	}
}
