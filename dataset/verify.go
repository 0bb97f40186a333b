package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/convention"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/store"
)

// Problem is what is the matter with a stored object.
type Problem string

// The problems. Only the first two keep values from being read.
const (
	// ProblemDamaged is a chunk or a document that does not decode, consolidated metadata that is out of date,
	// the record of an append that has replaced only some values, or OME-Zarr metadata that cannot be read or lists what is not there.
	ProblemDamaged Problem = "damaged"
	// ProblemUnreadable is an object that the store would not give, or a node that uses a codec or an extension that is not supported.
	ProblemUnreadable Problem = "unreadable"
	// ProblemAbsent is a chunk or shard that is not stored, and so reads as the fill value.
	ProblemAbsent Problem = "absent"
	// ProblemStray is an object that is neither metadata nor a chunk inside an array.
	ProblemStray Problem = "stray"
	// ProblemInconsistent is an array that has another length along an axis than the others that share it,
	// the record of a job that has not ended, or OME-Zarr metadata that breaks any other rule.
	ProblemInconsistent Problem = "inconsistent"
)

// Finding is an object with a problem.
type Finding struct {
	Problem Problem
	// Key is the object's key in the store.
	Key string
	// Err is the cause of ProblemDamaged, ProblemUnreadable and ProblemInconsistent.
	Err error
}

// Verification sums up a run of [Verify].
type Verification struct {
	// Arrays are in order of path.
	Arrays []VerifiedArray
	// Counts has the number of objects with each problem.
	Counts map[Problem]int64
	// Digest is that of a single array. For a group it is the SHA-256 of the line
	// "DIGEST  PATH\n" of each array. It is empty unless every value was read.
	Digest string
}

// VerifiedArray is one array of a [Verification].
type VerifiedArray struct {
	// Path is relative to the node that was verified.
	Path string
	// Objects counts the chunks or shards that are stored.
	Objects int
	// Digest is the SHA-256, in hex, of the packed little-endian elements in C order,
	// each after its length as a uint32 if lengths vary. It is empty unless every value was read.
	Digest string
}

// Verify decodes every value of an array or a hierarchy, and calls report, unless
// nil, for each object with a problem, one call at a time. Such a problem is not an error.
// Where the store has no listing, stray objects cannot be seen.
//
// It takes [StoredOnly], [MaxMemory] and [Progress].
func Verify(ctx context.Context, node zarr.Node, report func(Finding), opts ...Option) (*Verification, error) {
	s, err := settingsOf("Verify", opts, "StoredOnly", "MaxMemory", "Progress")
	if err != nil {
		return nil, err
	}
	v := &verifier{Settings: s, st: node.Store(), root: node.Path(), report: report, counts: map[Problem]int64{}, lost: map[string]bool{}}
	root, err := handle.Open(ctx, v.st, v.root, handle.Defaults())
	if err != nil {
		return nil, err
	}
	if err := v.gather(ctx, root); err != nil {
		return nil, err
	}
	if _, err := v.checkReplacing(ctx, keypath.Ancestors(v.root)...); err != nil {
		return nil, err
	}
	slices.SortFunc(v.arrays, func(a, b *handle.Node) int { return strings.Compare(a.Path, b.Path) })
	v.checkConventions()
	v.checkImages()
	result := &Verification{Counts: v.counts}
	if result.Arrays, err = v.verifyArrays(ctx); err != nil {
		return nil, err
	}
	lines := sha256.New()
	complete := len(v.lost) == 0 && !v.StoredOnly
	for _, verified := range result.Arrays {
		complete = complete && verified.Digest != ""
		fmt.Fprintf(lines, "%s  %s\n", verified.Digest, verified.Path)
	}
	if root.Array != nil {
		result.Digest = result.Arrays[0].Digest
	} else if complete {
		result.Digest = hex.EncodeToString(lines.Sum(nil))
	}
	return result, nil
}

type verifier struct {
	job.Settings
	st     store.Store
	root   string
	report func(Finding)
	counts map[Problem]int64
	arrays []*handle.Node
	// nodes has the arrays and the groups, by their paths below the root.
	nodes []metadata.Member
	// files are the keys of what lies outside the arrays and is no document.
	files []string
	// lost has the folders of the nodes that could not be opened.
	lost map[string]bool
	// doneBytes counts the batches that are finished.
	doneBytes, totalBytes float64
}

func (v *verifier) found(problem Problem, key string, err error) {
	v.counts[problem]++
	if v.report != nil {
		v.report(Finding{problem, key, err})
	}
}

// gather finds the arrays at and below a node. Unlike the other jobs, it goes on past a member that does not open.
func (v *verifier) gather(ctx context.Context, n *handle.Node) error {
	v.add(n)
	if n.Array != nil {
		return nil
	}
	first := len(v.arrays)
	err := v.gatherFolder(ctx, n.Path)
	if errors.Is(err, zarr.ErrCannotList) {
		err = v.gatherUnlisted(ctx, n, err)
	}
	if err != nil {
		return err
	}
	return v.checkConsolidated(ctx, n, v.arrays[first:])
}

func (v *verifier) add(n *handle.Node) {
	v.nodes = append(v.nodes, metadata.Member{Path: keypath.Relative(v.root, n.Path), Node: n.Node})
	if n.Array != nil {
		v.arrays = append(v.arrays, n)
	}
}

func (v *verifier) gatherFolder(ctx context.Context, dir string) error {
	var folders []string
	for entry, err := range objects.List(ctx, v.st, dir, false) {
		name := keypath.Relative(dir, entry.Key)
		switch {
		case err != nil:
			return err
		case hierarchy.IsJobFile(name):
			if err := v.checkJobFile(ctx, dir, name); err != nil {
				return err
			}
		case entry.Folder:
			folders = append(folders, entry.Key)
		case !metadata.IsDocument(name):
			v.files = append(v.files, entry.Key)
		}
	}
	slices.Sort(folders)
	return v.openEach(ctx, folders, func(folder string, n *handle.Node) error {
		if n == nil {
			return v.gatherFolder(ctx, folder)
		}
		return v.gather(ctx, n)
	})
}

// checkJobFile reports the record of a job that has not ended, given a name in the folder dir.
func (v *verifier) checkJobFile(ctx context.Context, dir, name string) (err error) {
	switch name {
	case hierarchy.WorkFolder, hierarchy.CopyRecordName:
		err = hierarchy.CheckFinished(ctx, v.st, dir)
	case hierarchy.AppendRecordName:
		if isMixed, err := v.checkReplacing(ctx, dir); isMixed || err != nil {
			return err
		}
		err = hierarchy.CheckNoAppend(ctx, v.st, dir, dir)
	}
	if errors.Is(err, ErrUnfinished) || errors.Is(err, zarr.ErrAppending) {
		v.found(ProblemInconsistent, keypath.Join(dir, name), err)
		return nil
	}
	return err
}

// checkReplacing reports an append to one of some folders that may have left old values beside new ones below the root.
func (v *verifier) checkReplacing(ctx context.Context, dirs ...string) (isMixed bool, err error) {
	record, err := hierarchy.FindReplacing(ctx, v.st, v.root, dirs...)
	if record == nil || record.Replacing != hierarchy.ReplacingSaved {
		return false, err
	}
	v.found(ProblemDamaged, record.Key(), fmt.Errorf("%w, and each value that it replaces may be old or new; finish or discard it", zarr.ErrAppending))
	return true, nil
}

func (v *verifier) gatherUnlisted(ctx context.Context, group *handle.Node, listErr error) error {
	members, found, err := hierarchy.LoadConsolidated(ctx, v.st, group.Path, group.Node)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("%w, and the group has no consolidated metadata; name its members one by one", listErr)
	}
	folders := make([]string, len(members))
	for i, member := range members {
		folders[i] = keypath.Join(group.Path, member.Path)
	}
	return v.openEach(ctx, folders, func(_ string, n *handle.Node) error {
		if n != nil {
			v.add(n)
		}
		return nil
	})
}

// openEach opens some folders side by side, and then visits them in order, with nil
// for one that holds no node. It reports those whose metadata is at fault instead.
func (v *verifier) openEach(ctx context.Context, folders []string, visit func(folder string, n *handle.Node) error) error {
	nodes, failures := make([]*handle.Node, len(folders)), make([]error, len(folders))
	err := sched.Each(ctx, store.TraitsOf(v.st).Reads, len(folders), func(i int) error {
		nodes[i], failures[i] = handle.Open(ctx, v.st, folders[i], handle.Defaults())
		if hierarchy.IsMalformed(failures[i]) || errors.Is(failures[i], fs.ErrNotExist) {
			return ctx.Err()
		}
		return failures[i]
	})
	for i := 0; i < len(folders) && err == nil; i++ {
		wrong, isWrong := errors.AsType[*zarr.MetadataError](failures[i])
		if !isWrong {
			err = visit(folders[i], nodes[i])
			continue
		}
		v.lost[folders[i]] = true
		problem := ProblemDamaged
		if metadata.IsUnknown(wrong) {
			problem = ProblemUnreadable
		}
		v.found(problem, wrong.Key, errs.In(wrong.Field, wrong.Err))
	}
	return err
}

// checkConventions reports the files that no convention accounts for, and the arrays that disagree on an axis.
func (v *verifier) checkConventions() {
	meaning := convention.New(v.nodes)
	known := map[string]bool{}
	for _, file := range meaning.Files() {
		known[keypath.Join(v.root, file.Path)] = true
	}
	slices.Sort(v.files)
	for _, key := range v.files {
		// Such a file may be a folder of parts.
		if !known[key] && !slices.ContainsFunc(keypath.Ancestors(key), func(dir string) bool { return known[dir] }) {
			v.found(ProblemStray, key, nil)
		}
	}
	for _, conflict := range meaning.Conflicts() {
		v.found(ProblemInconsistent, keypath.Join(v.root, conflict.Path), conflict.Err)
	}
}
