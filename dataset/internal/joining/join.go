// Package joining shows several datasets as one, joined along an axis. The join is a
// read-only store, so a copy or an append works on it as on any other.
//
// pick.go leaves out what is not wanted, survey.go checks each source against one of them, and order.go sorts them.
// encoding.go, attributes.go and layout.go work out the metadata of the join. store.go
// and chunk.go serve its objects, from sources that cache.go opens again as they are needed.
//
// The package imports packages job and matching, the block engine and what lies below them.
package joining

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/dataset/internal/matching"
	"github.com/gozarr/zarr/internal/format/cf"
	"github.com/gozarr/zarr/internal/format/keypath"
	"github.com/gozarr/zarr/internal/virtual"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Source is one of the datasets of a join. Package dataset documents it.
type Source struct {
	Name string
	// Open returns the node's store and its path there. The closer may be nil.
	Open func(ctx context.Context) (store.Store, string, io.Closer, error)
}

// input is the little that is kept of a source.
type input struct {
	Source
	// pieces has one for each of the join's arrays.
	pieces []piece
	// meaning is the reference's, unless the source has another.
	meaning *meaning
	// isForeign is true for a file of another format.
	isForeign bool
	// opening is held while the source is being opened.
	opening sync.Mutex
}

// piece is one array of one source.
type piece struct {
	// length is that along the join's axis, if the array has it.
	length   int
	layout   *layout
	encoding *cf.Encoding
	// stamp changes when the array does, as far as a survey can tell.
	stamp uint64
	// values is nil unless the array is held.
	values *nd.View
	// ranges is nil unless the join is virtual. unmapped says why it is nil even then, which matters only if the array is taken.
	ranges   *virtual.Map
	unmapped error
}

// joiner holds what is needed only to make a join.
type joiner struct {
	job.Settings
	// axis is known once the reference is loaded.
	axis    matching.Axis
	sources *cache
	// inputs are in the order given, until they are sorted.
	inputs []*input
	// reference is the source that was given first, against which the others are checked.
	reference *dataset
	arrays    []*array

	// streaming is held while a large array is read, so that memory does not grow with the requests in flight.
	streaming sync.Mutex
	heldBytes atomic.Int64
	// layouts has one *layout for each layoutKey.
	layouts sync.Map
	// dropped has the names to drop that some source has.
	dropped sync.Map
	// warnings are about what is left out of the reference.
	warnings []string

	mu sync.Mutex
	// differing has the names of the attributes that are not the same in all sources, by the node's path.
	differing map[string]map[string]bool
	findings  matching.Findings
}

// Join checks the sources, and returns the store whose root is their join along the axis that dim names or numbers.
func Join(ctx context.Context, sources []Source, dim string, s job.Settings) (*Store, error) {
	if len(sources) == 0 || dim == "" {
		return nil, fmt.Errorf("%w: a join needs a source and the name of an axis", fs.ErrInvalid)
	}
	j := &joiner{Settings: s, axis: matching.Axis{Name: dim}, sources: newCache(), differing: map[string]map[string]bool{}}
	for _, source := range sources {
		j.inputs = append(j.inputs, &input{Source: source})
	}
	joined, err := j.join(ctx)
	if err != nil {
		return nil, errors.Join(err, j.sources.close())
	}
	_, warnings := j.findings.Report(cf.Mislabelled)
	for _, warning := range append(j.warnings, warnings...) {
		j.Warn(warning)
	}
	return joined, nil
}

func (j *joiner) join(ctx context.Context) (*Store, error) {
	if err := j.survey(ctx); err != nil {
		return nil, err
	}
	if err := j.checkDrops(ctx); err != nil {
		return nil, err
	}
	j.sort()
	if err := j.compareMeanings(); err != nil {
		return nil, err
	}
	first, err := j.reload(ctx, j.inputs[0])
	if err != nil {
		return nil, err
	}
	if err := j.chooseEncodings(ctx, first); err != nil {
		return nil, err
	}
	if err := j.joinHeld(); err != nil {
		return nil, err
	}
	tree, err := j.describe(first)
	if err != nil {
		return nil, err
	}
	return j.newStore(ctx, tree)
}

// note records something that the join cannot keep of the node at a path.
func (j *joiner) note(path, format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.findings.Add(path, cf.Difference{Text: fmt.Sprintf(format, args...)})
}

// label names a node of a source in a warning.
func (in *input) label(path string) string { return keypath.Join(in.Name, path) }

// named puts the source's name before an error, unless it begins with that.
func (in *input) named(err error) error {
	if strings.HasPrefix(err.Error(), in.Name+":") {
		return err
	}
	return fmt.Errorf("%s: %w", in.Name, err)
}

// misfit names the two sources that an error from a check is about.
func misfit(source, target *input, err error) error {
	if err == nil {
		return nil
	}
	if source == target || !errors.Is(err, job.ErrMismatch) {
		return source.named(err)
	}
	return fmt.Errorf("%s does not fit %s, which stands for the target: %w", source.Name, target.Name, err)
}
