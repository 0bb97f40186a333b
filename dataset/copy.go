package dataset

import (
	"context"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/copying"
	"github.com/gozarr/zarr/dataset/internal/job"
	"github.com/gozarr/zarr/internal/handle"
	"github.com/gozarr/zarr/store"
)

// Copy copies an array, or a group and all below it, to a path in a store.
// Layouts, fill values, names of axes, attributes, side files and consolidation carry over,
// unless [Format] or [Layout] changes them. [Select], [Where], [Vars] and [Drop] make it copy only a part,
// and [Decode], [DType] and [KeepBits] change the values of its data variables.
//
// Chunks whose layout stays keep their bytes, once they are found to decode.
// Otherwise values move in blocks within [MaxMemory], through a temporary store
// where that moves less, and a lossy codec gives way to zstd so that they are not
// rounded again. The options that src was opened with do not apply.
//
// The store of a writable location that is named as a TIFF takes one array, or the first level of an image,
// and becomes an OME-TIFF with its axes, pixel sizes and channels. What that cannot hold is given to [Warn].
//
// A target that overlaps the source is refused, even if only through a link to one member or chunk. Damage in the
// source fails the copy, and so does a chunk or an array that vanishes from it.
//
// The target gets its metadata last, so until the copy has ended no reader opens
// it. A target that exists is refused with [io/fs.ErrExist], and [Overwrite]
// never removes any of the source. The copy fails if a chunk of the source changes meanwhile, other than by an append.
//
// In an Icechunk repository the target is in Zarr v3, with the default chunk keys and no consolidated metadata.
// [Warn] is told of side files, and of attributes that hold NaN or an infinity. See also [Commit].
//
// Besides those options, it takes [Resume], [Temp], [Part], [Only], [SourceName], [Virtual], [OnReferences] and [Progress].
func Copy(ctx context.Context, dst store.Store, path string, src zarr.Node, opts ...Option) error {
	s, err := settingsOf("Copy", opts, copyOptions...)
	if err != nil {
		return err
	}
	if file, ok := copying.AsArrayFile(dst); ok {
		picked, target, err := planFile(ctx, file, src, s)
		if err != nil {
			return err
		}
		if err := file.Begin(ctx); err != nil {
			return err
		}
		return copying.ValuesFrom(ctx, target, picked.Source, picked.Step, s, file.Folder())
	}
	return copying.With(ctx, dst, path, src.Store(), src.Path(), s, func(j *copying.Job) error { return j.Run(ctx) })
}

var copyOptions = []string{
	"MaxMemory", "Progress", "Warn", "Format", "Layout", "Temp", "Overwrite", "Resume", "SourceName", "Part", "Only", "Commit",
	"Select", "Where", "Vars", "Drop", "Decode", "DType", "KeepBits", "Virtual", "OnReferences",
}

func planFile(ctx context.Context, file copying.ArrayFile, src zarr.Node, s job.Settings) (picked copying.Picked, target *handle.Node, err error) {
	if err := s.CheckVirtual(file, src.Store()); err != nil {
		return picked, nil, err
	}
	source, err := handle.Open(ctx, src.Store(), src.Path(), handle.Defaults())
	if err != nil {
		return picked, nil, err
	}
	pick := copying.PickArray
	if file.HoldsImage() {
		pick = copying.PickImage
	}
	if picked, err = pick(ctx, source, s); err != nil {
		return picked, nil, err
	}
	if target, err = copying.DescribeFile(file, picked, s); err != nil {
		return picked, nil, err
	}
	return picked, target, copying.NameSideFiles(ctx, picked.Array, s)
}

// CopyValues sets every element of dst from src, which has the same shape and
// type and any layout. It changes no metadata, and cannot be resumed.
//
// It takes [DryRun], [MaxMemory], [Temp] and [Progress].
func CopyValues(ctx context.Context, dst, src *zarr.Array, opts ...Option) error {
	s, err := settingsOf("CopyValues", opts, "DryRun", "MaxMemory", "Temp", "Progress")
	if err != nil {
		return err
	}
	return copying.Values(ctx, handleOf(dst), handleOf(src), s, "")
}
