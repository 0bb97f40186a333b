package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/location"
)

// needSources accepts one or more sources, and then a target.
func needSources(cmd *cobra.Command, args []string) error {
	return needArgs("SRC", "DST")(cmd, args[:min(len(args), 2)])
}

// expand returns the locations that some arguments name, any of which may be a pattern.
func (s *storeFlags) expand(ctx context.Context, patterns []string) (texts []string, err error) {
	for _, pattern := range patterns {
		matches, err := location.Glob(ctx, pattern, s.options()...)
		if err != nil {
			return nil, asUsage(err)
		}
		texts = append(texts, matches...)
	}
	return texts, nil
}

// join is several sources as one node.
type join struct {
	node zarr.Node
	// first is the source that was given first, for messages. It is closed.
	first *location.Location
	// name is the same however the sources were spelled and ordered.
	name string
	// isZarr is true if no source is a file of another format.
	isZarr bool
	// pinned is nil unless a source lies in a repository. It then names every source, each such one by its snapshot.
	pinned []string
}

// target is where a job writes.
type target struct {
	*location.Location
	overwrite, virtual bool
}

// checkSpares fails if replacing the target would destroy files that the source's references lead to.
func (to target) checkSpares(ctx context.Context, from *location.Location) error {
	if !to.overwrite {
		return nil
	}
	overlaps, err := from.LeadsInto(ctx, to.Location)
	if overlaps {
		return advise(fmt.Errorf("the references %s lead into the target %s", from, to), "Choose another target.")
	}
	return err
}

// withJoin checks the sources of a job whose target is to, and calls use with their join along an axis.
func (s *storeFlags) withJoin(cmd *cobra.Command, texts []string, to target, dim string, memory int64, pick *pickFlags, use func(join) error) error {
	if err := to.checkHoldsReferences(); err != nil {
		return err
	}
	opts, err := pick.forJoin(cmd.Context(), s, texts[0])
	if err != nil {
		return err
	}
	opts = append(opts, optionIf(to.virtual, dataset.Virtual())...)
	var first *location.Location
	var anyForeign atomic.Bool
	var versions versionsSeen
	names := make([]string, len(texts))
	// A source may be opened several times, and must be the same snapshot each time.
	pinned := slices.Clone(texts)
	sources := make([]dataset.Source, len(texts))
	for i, text := range texts {
		sources[i].Name = text
		sources[i].Open = func(ctx context.Context) (store.Store, string, io.Closer, error) {
			from, err := s.openSource(ctx, pinned[i])
			switch {
			case err != nil:
				return nil, "", nil, err
			case names[i] != "":
				return from.Store, from.Path, from, nil
			case from.Contains(to.Location) || to.Contains(from):
				return nil, "", nil, errors.Join(fmt.Errorf("%w: the target is %s", dataset.ErrOverlap, to), from.Discard())
			case i == 0:
				first = from
			}
			if err := to.checkSpares(ctx, from); err != nil {
				return nil, "", nil, errors.Join(err, from.Discard())
			}
			if _, isForeign := store.As[virtual.Foreign](from.Store); isForeign {
				anyForeign.Store(true)
			}
			if err := versions.add(from); err != nil {
				return nil, "", nil, errors.Join(err, from.Discard())
			}
			names[i], pinned[i] = sourceName(from), from.Pinned()
			return from.Store, from.Path, from, nil
		}
	}
	bar := startProgress(cmd, "checking", inItems)
	node, closer, err := dataset.Concat(cmd.Context(), sources, dim, append(opts,
		dataset.Progress(bar.set), bar.warnings(cmd), dataset.MaxMemory(int(min(memory, math.MaxInt))))...)
	bar.stop()
	if errors.Is(err, dataset.ErrMismatch) {
		return advise(err, "Nothing was written.")
	} else if err != nil {
		return err
	}
	slices.Sort(names)
	name := fmt.Sprintf("%x along %s", sha256.Sum256([]byte(strings.Join(names, "\x00"))), dim)
	j := join{node: node, first: first, name: name, isZarr: !anyForeign.Load()}
	if versions.snapshots != nil {
		j.pinned = slices.Clone(pinned)
	}
	if err = pick.afterJoin(cmd.Context(), node); err == nil {
		err = use(j)
	}
	return cmp.Or(err, closer.Close())
}

// versionsSeen keeps the sources of a join from mixing two snapshots of one branch.
type versionsSeen struct {
	mu sync.Mutex
	// snapshots has ids, by repository and ref.
	snapshots map[[2]string]string
}

func (v *versionsSeen) add(source *location.Location) error {
	version, inRepository := source.Version()
	if !inRepository {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	key := [2]string{version.Repository, version.Ref}
	if seen, ok := v.snapshots[key]; ok && seen != version.Snapshot {
		return advise(fmt.Errorf("%s of %s moved while the sources were opened", version.Ref, version.Repository), "Nothing was written. Give the command again.")
	}
	if v.snapshots == nil {
		v.snapshots = map[[2]string]string{}
	}
	v.snapshots[key] = version.Snapshot
	return nil
}

// openSource returns a location that has a node.
func (s *storeFlags) openSource(ctx context.Context, text string) (*location.Location, error) {
	at, err := location.Open(ctx, text, s.options()...)
	if err != nil {
		return nil, asUsage(err)
	}
	if _, isForeign := store.As[virtual.Foreign](at.Store); isForeign && at.Path == "" {
		return at, nil
	}
	if _, err := openNode(ctx, at); err != nil {
		return nil, errors.Join(err, at.Discard())
	}
	return at, nil
}

// keptOfJoin describes the arrays of a join whose codecs a copy keeps: those that it shows as they are stored.
func (l *layoutFlags) keptOfJoin(ctx context.Context, joined zarr.Node) (map[string]zarr.Spec, error) {
	if l.compressor != nil || l.format != 0 && l.format != joined.Format() && !l.keepCodecs {
		return nil, nil
	}
	specs, err := arraysOf(ctx, joined)
	maps.DeleteFunc(specs, func(path string, _ zarr.Spec) bool {
		return joined.Store().(virtual.Foreign).HasArbitraryChunks(ctx, path)
	})
	return specs, err
}

// copyJoined is copy for --concat.
func (c *copyCommand) copyJoined(patterns []string, dst string, opts []dataset.Option) error {
	ctx := c.cmd.Context()
	texts, err := c.stores.expand(ctx, patterns)
	if err != nil {
		return err
	}
	return c.stores.write(ctx, dst, func(to *location.Location) error {
		return c.stores.withJoin(c.cmd, texts, target{to, c.overwrite, c.refer.wanted}, c.concat, c.memory, &c.pick, func(j join) error {
			c.joinName, c.pinned = j.name, j.pinned
			c.layout.keepJoined = j.isZarr || c.layout.keepCodecs
			return adviseOnBudget(c.copyTo(to, j.first, j.node, opts))
		})
	})
}
