package pipeline

import (
	"context"
	"errors"
	"io/fs"

	"github.com/gozarr/zarr/internal/engine/objects"
	"github.com/gozarr/zarr/internal/errs"
	"github.com/gozarr/zarr/internal/format/grid"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/store"
)

// Read fills dst, which is in host memory, with a region of the array. convert.go says which types dst may have.
func (p *Pipeline) Read(ctx context.Context, region nd.Region, dst nd.View) error {
	c, err := p.begin(ctx, region, dst, nil)
	if err != nil {
		return err
	}
	defer c.end()
	c.found = findings{}
	c.findings = &c.found
	if p.Cache != nil {
		return c.conversion.outcome(c.readCached(region))
	}
	return c.conversion.outcome(p.confirm(ctx, region, c.findings, c.readSharing()))
}

func (c *call) readObjects() error { return c.eachPiece(c.p.Grid, (*call).readPiece) }

func (c *call) readPiece(w *worker, _ int) error {
	return c.readObject(w, w.piece.Coords, w.piece.Part)
}

// readSharing is readObjects for a read that may share chunks with others.
func (c *call) readSharing() error {
	c.plan.Split(c.part, c.p.Grid)
	active := c.join()
	if active == nil {
		return c.eachPlanned((*call).readPiece)
	}
	defer active.leave()
	c.active = active
	var err error
	if active.shards != nil {
		err = c.eachPlanned((*call).readPiece)
	} else {
		err = c.passes.run(func() error { return c.eachPlanned((*call).readPieceIfClaimed) })
	}
	active.leave()
	if err == nil && active.unfinished.Load() != 0 {
		// Another read has panicked in a copy.
		c.active = nil
		return c.readObjects()
	}
	return err
}

func (c *call) readPieceIfClaimed(w *worker, n int) error {
	if !c.active.claim(w.piece.Coords, &c.passes) {
		return nil
	}
	w.promised = c.active.promise(w.promised, w.piece.Coords, shardVersion{})
	w.recipients = w.promised
	return c.readPiece(w, n)
}

// readObject gives the caller one part of the object at coords. It starts again
// if the object is replaced meanwhile, so that all values come from one version.
func (j *job) readObject(w *worker, coords []int, part grid.Part) error {
	key := j.p.Key(coords)
	c, err := j.p.chainAt(coords)
	if err != nil {
		return j.inObject(key, err)
	}
	err = objects.Retry(j.ctx, func() error {
		if c.isPlainShard() && !j.p.GeneralPath && (!part.Covers() || j.active.sharesShard(coords)) {
			return j.readWithCachedIndex(w, c, coords, key, part)
		}
		j.active.refuseShard(coords)
		var first store.Range
		if j.p.traits.Remote && j.gathering != nil && !c.splits() {
			first = j.gathering.firstRange(c, w, part)
		} else if j.p.traits.Remote {
			first = c.firstRange(w, part)
		}
		object, err := j.p.open(j.ctx, coords, &key, first)
		if errors.Is(err, fs.ErrNotExist) {
			j.findings.found(key, false, "")
			return c.read(j, w, source{}, part)
		} else if err != nil {
			return err
		}
		defer object.Close()
		j.findings.found(key, true, object.Version())
		return c.read(j, w, objectSource(object), part)
	})
	return j.inObject(key, err)
}

// ReadStored returns the bytes of the object at coords.
func (p *Pipeline) ReadStored(ctx context.Context, coords []int) (data []byte, err error) {
	key := p.Key(coords)
	err = objects.Retry(ctx, func() error {
		object, err := p.open(ctx, coords, &key, store.Range{})
		if err != nil {
			return err
		}
		defer object.Close()
		data, err = objects.ReadAll(ctx, object, 2*p.MaxChunkBytes)
		return err
	})
	err = p.checkFile(ctx, err)
	if err != nil {
		return nil, &errs.ChunkError{Key: key, Err: err}
	}
	return data, nil
}
