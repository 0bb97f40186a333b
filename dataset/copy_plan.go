package dataset

import (
	"context"

	"github.com/gozarr/zarr"
	"github.com/gozarr/zarr/internal/rechunk"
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
	// MethodRaw copies stored objects as they are.
	MethodRaw Method = "raw"
	// MethodDirect fills each block of the target from the source.
	MethodDirect Method = "direct"
	// MethodSpread goes through the temporary store.
	MethodSpread Method = "spread"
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

// PlanCopy makes every check that [Copy] begins with, and returns its plan. It changes nothing.
func PlanCopy(ctx context.Context, dst store.Store, path string, src zarr.Node, opts ...Option) (*Plan, error) {
	s := newSettings(opts)
	s.dryRun = false
	j, err := planJob(ctx, dst, path, src, s)
	if err != nil {
		return nil, err
	}
	how, old, err := j.inspect(ctx)
	if err != nil {
		return nil, err
	}
	if how != openJoined {
		old = &j.record
	}
	if err := j.adopt(*old); err != nil {
		return nil, err
	}
	plan := &Plan{Memory: j.record.Memory}
	for _, a := range j.arrays {
		p := ArrayPlan{Path: a.path, Method: MethodRaw, Block: a.write.blocks.Largest(), Tasks: a.write.len()}
		if p.Target, err = specOfNode(ctx, a.target.Node); err != nil {
			return nil, err
		}
		if p.Bytes = a.bytes(); a.write.only != nil {
			p.Bytes = int64(p.Tasks) * a.taskBytes(a.write)
		}
		switch p.MovedBytes = p.Bytes; {
		case a.plan.Spread != nil:
			p.Method, p.TempBytes, p.MovedBytes = MethodSpread, p.Bytes, rechunk.SpreadMoves*p.Bytes
		case a.raw == nil:
			p.Method, p.MovedBytes = MethodDirect, int64(float64(p.Bytes)*rechunk.Decodes(a.to.objects, a.from.chunks, a.shape, a.plan.Write))
		}
		plan.Arrays = append(plan.Arrays, p)
	}
	return plan, nil
}
