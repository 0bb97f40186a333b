package pipeline

// A read of many regions lists the innermost chunks that any of them needs. It then reads one point of
// each, as any read would: it opens each object once, and merges nearby ranges. Where that read
// comes to a chunk, it serves all the regions that want the chunk, in place of the point.

import (
	"context"
	"slices"

	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/internal/numeric/strided"
	"github.com/gozarr/zarr/internal/sys/sched"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// gathering is the state of a read of many regions.
type gathering struct {
	job *job
	// chunks has an entry for each point of the job.
	chunks []wantedChunk
	// order takes a part from the array's axes to those of a decoded chunk.
	order []int
}

// wantedChunk has the pieces of regions that lie in one chunk.
type wantedChunk []wantedPiece

// wantedPiece is piece n of a region.
type wantedPiece struct {
	*gatheredRegion
	n int
}

// gatheredRegion is one of the regions: its memory, and its cut into chunks.
type gatheredRegion struct {
	job  job
	plan grid.Plan
}

// ReadMany is [Pipeline.Read] for each region and its view. It reads each chunk once for all of them.
func (p *Pipeline) ReadMany(ctx context.Context, regions []nd.Region, dsts []nd.View) error {
	if p.GeneralPath || len(p.Shape) == 0 || len(regions) < 2 {
		for i, region := range regions {
			if err := p.Read(ctx, region, dsts[i]); err != nil {
				return err
			}
		}
		return nil
	}
	c := &call{job: job{ctx: ctx, p: p, findings: new(findings)}}
	c.group = &c.workers
	c.workers.Start(ctx, p.limits(p.traits.Reads, false))
	defer c.workers.Stop()
	gathered := make([]gatheredRegion, len(regions))
	for i := range gathered {
		gathered[i].job = c.job
		if err := gathered[i].job.setMemory(dsts[i]); err != nil {
			return err
		}
	}
	g := &gathering{job: &c.job, order: p.StoredOrder()}
	err := g.run(c, gathered, regions, dsts)
	err = p.confirm(ctx, reachOf(regions), c.findings, err)
	for i := range gathered {
		err = gathered[i].job.conversion.outcome(err)
	}
	return err
}

func (g *gathering) run(c *call, gathered []gatheredRegion, regions []nd.Region, dsts []nd.View) error {
	p := c.p
	if p.Cache != nil {
		if _, err := g.plan(p.innerGrid, gathered, regions, dsts); err != nil {
			return err
		}
		if err := g.readThroughCache(); err != nil || !c.dropMixed() {
			return err
		}
	}
	cells := p.innerGrid
	if p.chain.splits() {
		cells = grid.Regular(p.InnerShape())
	}
	points, err := g.plan(cells, gathered, regions, dsts)
	if err != nil || len(g.chunks) == 0 {
		return err
	}
	c.gathering = g
	c.part = grid.NewPart(nil, points, p.Shape, []int{1})
	return c.readObjects()
}

// plan cuts the regions along a grid, and returns the first element of each cell that they need.
func (g *gathering) plan(cells grid.Grid, gathered []gatheredRegion, regions []nd.Region, dsts []nd.View) (nd.Region, error) {
	p := g.job.p
	g.chunks = nil
	points := nd.Region{Axes: make([]nd.Axis, len(p.Shape)), Points: true}
	listed := map[int]int{}
	var piece grid.Piece
	for i, region := range regions {
		strides, err := Strides(nil, region, dsts[i])
		if err != nil {
			return points, err
		}
		r := &gathered[i]
		r.plan.Split(grid.NewPart(nil, region, p.Shape, strides), cells)
		for n := range r.plan.Len() {
			r.plan.Piece(n, &piece)
			number := p.chunkNumber(piece.Coords)
			if _, ok := listed[number]; !ok {
				listed[number] = len(g.chunks)
				g.chunks = append(g.chunks, nil)
				for axis, at := range piece.Coords {
					start, _ := cells[axis].Bounds(at)
					points.Axes[axis].List = append(points.Axes[axis].List, start)
					points.Axes[axis].Count++
				}
			}
			g.chunks[listed[number]] = append(g.chunks[listed[number]], wantedPiece{r, n})
		}
	}
	return points, g.job.ctx.Err()
}

// reachOf returns the one element that has the last position of any region on each axis.
func reachOf(regions []nd.Region) nd.Region {
	reach := nd.Region{Axes: make([]nd.Axis, len(regions[0].Axes))}
	for _, region := range regions {
		for i, axis := range region.Axes {
			if axis.Count == 0 {
				continue
			}
			last := max(axis.Start, axis.Start+(axis.Count-1)*axis.Step)
			if axis.List != nil {
				last = slices.Max(axis.List)
			}
			reach.Axes[i] = nd.Axis{Start: max(last, reach.Axes[i].Start), Step: 1, Count: 1}
		}
	}
	return reach
}

// part returns the piece relative to its chunk. It lies in w.
func (piece wantedPiece) part(w *worker) grid.Part {
	piece.plan.Piece(piece.n, &w.piece)
	return w.piece.Part
}

func (g *gathering) readThroughCache() error {
	j := g.job
	if j.p.chain.shard != nil {
		j.findings.versions = new(versions)
	}
	return j.group.For(len(g.chunks), func(i int) error {
		w := getWorker()
		defer w.release()
		wanted := g.chunks[sched.Spread(i, len(g.chunks), j.group.Workers())]
		wanted[0].part(w)
		chunk, err := j.cached(w.piece.Coords)
		if err != nil {
			return err
		}
		for _, piece := range wanted {
			piece.job.deliver(w, &chunk.form, piece.part(w), chunk.values, 0, false)
		}
		return nil
	})
}

// wanted returns the chunk that point i of a part stands for.
func (g *gathering) wanted(points grid.Part, i int) wantedChunk {
	s := &points.Spans[0]
	if s.Out != nil {
		i = s.Out[i]
	}
	return g.chunks[s.Offset+i*s.Stride]
}

// readsPiecewise reports whether each piece is left to read what it needs of the chunk, which c decodes.
func (g *gathering) readsPiecewise(c *chain, wanted wantedChunk) bool {
	return len(wanted) == 1 || c.isRaw() && (!g.job.p.traits.Remote || c.bytes > wholeFetchBytes)
}

// firstRange is chain.firstRange for an object that is one chunk.
func (g *gathering) firstRange(c *chain, w *worker, point grid.Part) store.Range {
	wanted := g.wanted(point, 0)
	if !g.readsPiecewise(c, wanted) {
		return store.Range{}
	}
	own := getWorker()
	defer own.release()
	return c.firstRange(w, wanted[0].part(own))
}

// read is chain.read for a chunk that c decodes whole, or for an absent shard.
func (g *gathering) read(c *chain, w *worker, src source, points grid.Part) error {
	own := getWorker()
	defer own.release()
	if !src.present {
		for i := range points.Spans[0].Count {
			for _, piece := range g.wanted(points, i) {
				if err := piece.job.deliverFill(own, c, piece.part(own)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	wanted := g.wanted(points, 0)
	if !g.readsPiecewise(c, wanted) {
		return g.decodeForAll(c, own, src, wanted)
	}
	// The chain applies its own order, after those of the shards around it.
	outer := unpermute(g.order, c.order)
	for _, piece := range wanted {
		if err := c.read(&piece.job, w, src, own.permute(piece.part(own), outer)); err != nil {
			return err
		}
	}
	return nil
}

func (g *gathering) decodeForAll(c *chain, w *worker, src source, wanted wantedChunk) error {
	j := g.job
	if err := c.checkStoredSize(src.size); err != nil {
		return err
	}
	stored, err := src.load(j.ctx, w)
	if err != nil {
		return err
	}
	defer c.endCompute(c.beginCompute(j))
	chunk, err := c.decode(j, w, strided.Elements{}, stored)
	if err != nil {
		return err
	}
	for _, piece := range wanted {
		piece.job.deliver(w, &c.form, w.permute(piece.part(w), g.order), chunk, 0, false)
	}
	return nil
}
