package dataset

import (
	"context"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/dataset/internal/copying"
	"github.com/gozarr/zarr/internal/blocks"
	"github.com/gozarr/zarr/store"
)

// Plan says how a copy would be done.
type Plan struct {
	// Memory is the budget in bytes.
	Memory int
	Arrays []ArrayPlan
}

// Method is a way to copy an array.
type Method string

// The methods, from the cheapest.
const (
	// MethodVirtual records references in place of chunks. See [Virtual].
	MethodVirtual Method = "virtual"
	// MethodRaw copies stored objects as they are.
	MethodRaw Method = "raw"
	// MethodDirect fills each block of the target from the source.
	MethodDirect Method = "direct"
	// MethodSpread goes through the temporary store.
	MethodSpread Method = "spread"
	// MethodHalve fills a level of a pyramid from the level before, through the temporary store.
	MethodHalve Method = "halve"
)

// ArrayPlan says how one array would be copied. Its sizes are those of decoded
// values, and are estimates for strings and blobs.
type ArrayPlan struct {
	// Path is relative to the source.
	Path   string
	Target zarr.Spec
	Method Method
	// Block is the largest shape that one task writes, and Tasks their number.
	Block []int
	Tasks int
	// Bytes is the size of what is written, and TempBytes of what the temporary store holds.
	Bytes, TempBytes int64
	// MovedBytes adds up what is read from the source, and written to and read from the temporary store.
	MovedBytes int64
}

// PlanCopy makes the checks that [Copy] begins with, except those that read values, and returns its plan. It
// takes the same options, and changes nothing.
func PlanCopy(ctx context.Context, dst store.Store, path string, src zarr.Node, opts ...Option) (*Plan, error) {
	s, err := settingsOf("PlanCopy", opts, copyOptions...)
	if err != nil {
		return nil, err
	}
	if file, ok := copying.AsArrayFile(dst); ok {
		picked, target, err := planFile(ctx, file, src, s)
		if err != nil {
			return nil, err
		}
		a := &copying.Array{Target: target, Transfer: blocks.New(picked.Source, picked.Step, blocks.Whole(target))}
		memory, err := blocks.Budget(s.Memory, a.Transfer)
		if err != nil {
			return nil, err
		}
		a.Adopt(a.Solve(memory, 1, blocks.SpreadMoves))
		return describePlan(memory, a), nil
	}
	memory, arrays, err := copying.Preview(ctx, dst, path, src.Store(), src.Path(), s)
	if err != nil {
		return nil, err
	}
	return describePlan(memory, arrays...), nil
}

func describePlan(memory int, arrays ...*copying.Array) *Plan {
	plan := &Plan{Memory: memory}
	for _, a := range arrays {
		tasks := a.WriteTasks()
		p := ArrayPlan{Path: a.Rel, Target: zarr.Spec(a.Target.Spec()), Method: MethodDirect, Block: tasks.Largest(), Tasks: tasks.Len()}
		p.Bytes, p.MovedBytes = a.Cost()
		switch {
		case a.IsVirtual():
			p.Method = MethodVirtual
			p.Bytes = a.StoredBytes()
			p.MovedBytes = p.Bytes
		case a.AsStored:
			p.Method = MethodRaw
		case a.Spills():
			p.Method = MethodSpread
			p.TempBytes = p.Bytes
		}
		plan.Arrays = append(plan.Arrays, p)
	}
	return plan
}
