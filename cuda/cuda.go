// Package cuda gives buffers in an NVIDIA GPU's memory and in pinned host memory.
//
// It loads the driver at run time, on Linux, so that building needs neither cgo
// nor CUDA. Without a driver, [Count] and [Open] fail with [ErrNoDriver].
//
// Views of device memory are sliced like any other. [nd.Copy] and [nd.View.Fill]
// move their data, and arrays are read into and written from them directly.
//
// Such a read or write passes through two pinned buffers, and a read starts again
// if a shard is replaced between two of its pieces. Points and unsorted lists cross
// the bus more than once, since the host must put them in their places.
//
// Everything here is safe for concurrent use from any goroutine. Work runs on
// the default stream of the device's primary context, which the CUDA runtime and
// the libraries built on it share, and is complete when a call returns. Finish
// your own work on other streams, as with [Device.Wait], before handing its memory over.
//
// Of the public packages it imports only nd.
package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/gozarr/zarr/nd"
)

// Count returns the number of GPUs. With none, the driver gives an [Error].
func Count() (int, error) {
	cu, err := loadDriver()
	if err != nil {
		return 0, err
	}
	var count int32
	err = cu.check("cuDeviceGetCount", cu.deviceGetCount(&count))
	return int(count), err
}

// Device is an open GPU.
type Device struct {
	cu       *driver
	ordinal  int
	id       int32
	context  handle
	maxPitch int
	life     lifetime

	mu          sync.Mutex
	allocations map[*memory]struct{}
	staging     []*Allocation // idle, from the least to the most recently used
}

// Open opens the GPU with an ordinal, counted from 0.
func Open(ordinal int) (*Device, error) {
	count, err := Count()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= count {
		return nil, fmt.Errorf("%w: there is no GPU %d among %d", fs.ErrInvalid, ordinal, count)
	}
	cu, _ := loadDriver() // as for Count
	d := &Device{cu: cu, ordinal: ordinal, allocations: map[*memory]struct{}{}}
	var maxPitch int32
	if err = cu.check("cuDeviceGet", cu.deviceGet(&d.id, int32(ordinal))); err == nil {
		err = cu.check("cuDeviceGetAttribute", cu.deviceAttribute(&maxPitch, attributeMaxPitch, d.id))
	}
	if err == nil {
		err = cu.check("cuDevicePrimaryCtxRetain", cu.primaryCtxRetain(&d.context, d.id))
	}
	if err != nil {
		return nil, err
	}
	d.maxPitch = int(maxPitch)
	return d, nil
}

// Close waits for the calls in progress, closes every allocation made on d, and
// lets go of the context. Later calls do nothing.
func (d *Device) Close() error {
	return d.life.end(func() (err error) {
		d.mu.Lock()
		open := slices.Collect(maps.Keys(d.allocations))
		d.mu.Unlock()
		for _, m := range open {
			err = errors.Join(err, m.close())
		}
		return errors.Join(err, d.cu.check("cuDevicePrimaryCtxRelease", d.cu.primaryCtxRelease(d.id)))
	})
}

// inContext runs driver calls with the device's context current. A context
// belongs to an OS thread, so the goroutine is held to one. Whatever context
// another library had made current there is restored.
func (d *Device) inContext(calls func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.cu.check("cuCtxPushCurrent", d.cu.ctxPushCurrent(d.context)); err != nil {
		return err
	}
	err := calls()
	return cmp.Or(err, d.cu.check("cuCtxPopCurrent", d.cu.ctxPopCurrent(new(handle))))
}

// complete is inContext for fills and copies, which the driver may only have
// begun when they return. It waits even after a failure, for those before it.
func (d *Device) complete(calls func() error) error {
	return d.inContext(func() error {
		err := calls()
		return cmp.Or(err, d.cu.check("cuStreamSynchronize", d.cu.streamSynchronize(defaultStream)))
	})
}

// lifetime keeps something from being released while it is in use.
type lifetime struct {
	mu    sync.Mutex
	ended bool
	users sync.WaitGroup
	once  sync.Once
}

func (l *lifetime) enter() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return fmt.Errorf("CUDA: %w", nd.ErrReleased)
	}
	l.users.Add(1)
	return nil
}

func (l *lifetime) leave() { l.users.Done() }

// end turns new users away, waits for the present ones, and releases.
func (l *lifetime) end(release func() error) (err error) {
	l.once.Do(func() {
		l.mu.Lock()
		l.ended = true
		l.mu.Unlock()
		l.users.Wait()
		err = release()
	})
	return err
}
