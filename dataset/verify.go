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
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/format/metadata"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/internal/hierarchy"
	"github.com/gozarr/zarr/store"
)

// Problem is what is the matter with a stored object.
type Problem string

// The problems. Only the first two keep values from being read.
const (
	// ProblemDamaged is a chunk or a document that does not decode, or consolidated metadata that is out of date.
	ProblemDamaged Problem = "damaged"
	// ProblemUnreadable is an object that the store would not give, or an array whose codec is not supported.
	ProblemUnreadable Problem = "unreadable"
	// ProblemAbsent is a chunk or shard that is not stored, and so reads as the fill value.
	ProblemAbsent Problem = "absent"
	// ProblemStray is an object that is neither metadata nor a chunk inside an array.
	ProblemStray Problem = "stray"
)

// Finding is an object with a problem.
type Finding struct {
	Problem Problem
	// Key is the object's key in the store.
	Key string
	// Err is the cause of ProblemDamaged and ProblemUnreadable.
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
	v := &verifier{Settings: s, st: node.Store(), root: node.Path(), report: report, counts: map[Problem]int64{}}
	root, err := handle.Open(ctx, v.st, v.root, handle.Defaults())
	if err != nil {
		return nil, err
	}
	if err := v.gather(ctx, root); err != nil {
		return nil, err
	}
	slices.SortFunc(v.arrays, func(a, b *handle.Node) int { return strings.Compare(a.Path, b.Path) })
	for _, a := range v.arrays {
		v.totalBytes += progressBytes(a)
	}
	result := &Verification{Counts: v.counts}
	lines := sha256.New()
	complete := !v.lost && !v.StoredOnly
	for _, a := range v.arrays {
		verified, err := v.verifyArray(ctx, a)
		if err != nil {
			return nil, err
		}
		v.reach(a, 1)
		v.doneBytes += progressBytes(a)
		result.Arrays = append(result.Arrays, verified)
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
	// lost is true once a node could not be opened.
	lost bool
	// doneBytes counts the arrays that are finished.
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
	if n.Array != nil {
		v.arrays = append(v.arrays, n)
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

func (v *verifier) gatherFolder(ctx context.Context, dir string) error {
	var entries []store.Entry
	for entry, err := range objects.List(ctx, v.st, dir, false) {
		if err != nil {
			return err
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
	for _, entry := range entries {
		if !entry.Folder {
			if !metadata.IsDocument(keypath.Relative(dir, entry.Key)) {
				v.found(ProblemStray, entry.Key, nil)
			}
			continue
		}
		node, err := v.open(ctx, entry.Key)
		if errors.Is(err, fs.ErrNotExist) {
			err = v.gatherFolder(ctx, entry.Key)
		} else if node != nil {
			err = v.gather(ctx, node)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) gatherUnlisted(ctx context.Context, group *handle.Node, listErr error) error {
	members, found, err := hierarchy.LoadConsolidated(ctx, v.st, group.Path, group.Node)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("%w, and the group has no consolidated metadata; name its members one by one", listErr)
	}
	for _, member := range members {
		n, err := v.open(ctx, keypath.Join(group.Path, member.Path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if n != nil && n.Array != nil {
			v.arrays = append(v.arrays, n)
		}
	}
	return nil
}

// open returns neither a node nor an error if it has reported the node's metadata.
func (v *verifier) open(ctx context.Context, path string) (*handle.Node, error) {
	node, err := handle.Open(ctx, v.st, path, handle.Defaults())
	if wrong, ok := errors.AsType[*zarr.MetadataError](err); ok && ctx.Err() == nil {
		v.lost = true
		v.found(ProblemDamaged, wrong.Key, errs.In(wrong.Field, wrong.Err))
		return nil, nil
	}
	return node, err
}
