package dataset_test

import (
	"io/fs"
	"testing"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

func TestDryRunOfCopyValuesChangesNothing(t *testing.T) {
	target, spec := store.Memory(), zarr.Spec{Shape: []int{64}, DType: nd.Uint32}
	dst, src := seeded(t, target, "", spec, 1), seeded(t, store.Memory(), "", spec, 2)
	before := snapshot(t, target)
	succeed(t, dataset.CopyValues(t.Context(), dst, src, dataset.DryRun()))
	requireObjects(t, target, before)
}

func TestAnOptionThatDoesNotApplyIsAnError(t *testing.T) {
	ctx := t.Context()
	a := seeded(t, store.Memory(), "", zarr.Spec{Shape: []int{4}, DType: nd.Uint8, Dims: []string{"t"}}, 1)
	_, verifyErr := dataset.Verify(ctx, a, nil, dataset.Overwrite())
	_, diffErr := dataset.Diff(ctx, a, a, dataset.StoredOnly())
	_, migrateErr := dataset.Migrate(ctx, a, dataset.Resume())
	for _, err := range []error{
		verifyErr, diffErr, migrateErr,
		dataset.Copy(ctx, store.Memory(), "", a, dataset.DryRun()),
		dataset.CopyValues(ctx, a, a, dataset.Part(0, 2)),
		dataset.Append(ctx, a, a, "t", dataset.Format(2)),
	} {
		failWith(t, err, fs.ErrInvalid)
	}
}
