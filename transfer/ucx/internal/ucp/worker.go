package ucp

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

// Worker is a ucp_worker_h with at most one listener or one connection.
// It is not safe for concurrent use, and does its work only within [Worker.Progress].
type Worker struct {
	// Failure is why the connection ended, be it by the peer's close or its death.
	Failure error
	// Requests holds the connections that wait at the listener.
	Requests []ConnRequest

	handle, listener, endpoint uintptr
	// EventFD becomes readable when an armed worker has work.
	EventFD int

	args   [5]uintptr
	shared *shared
	pinner runtime.Pinner
}

// shared is the arguments that C gets by address. It is pinned.
type shared struct {
	plain, host, force requestParams
	info               tagInfo
}

// workers finds a Worker by its handle, for the callbacks.
var workers sync.Map

// NewWorker returns a worker, which must be destroyed.
func (context Context) NewWorker() (*Worker, error) {
	w := &Worker{shared: &shared{
		host:  requestParams{fieldMask: requestMemoryType, memoryType: memoryHost},
		force: requestParams{fieldMask: requestFlags, flags: closeForce},
	}}
	params := workerParams{fieldMask: workerThreadMode, threadMode: threadSerialized}
	if err := c.workerCreate(context, &params, &w.handle).err(); err != nil {
		return nil, fmt.Errorf("create a worker: %w", err)
	}
	var fd int32
	if err := c.workerEventFile(w.handle, &fd).err(); err != nil {
		c.workerDestroy(w.handle)
		return nil, fmt.Errorf("get a worker's events: %w", err)
	}
	w.EventFD = int(fd)
	w.pinner.Pin(w.shared)
	workers.Store(w.handle, w)
	return w, nil
}

// Destroy ends the worker. After that UCX touches no memory that it was given.
func (w *Worker) Destroy() {
	if w.listener != 0 {
		for _, request := range w.Requests {
			w.Reject(request)
		}
		c.listenerDestroy(w.listener)
	}
	workers.Delete(w.handle)
	c.workerDestroy(w.handle)
	w.pinner.Unpin()
}

// call allocates nothing. An address among args must be of pinned memory.
func (w *Worker) call(function uintptr, args ...uintptr) uintptr {
	return call(function, w.args[:copy(w.args[:], args)])
}

func addressOf[T any](pinned *T) uintptr { return uintptr(unsafe.Pointer(pinned)) }

// Progress moves communication on, and reports whether anything happened.
func (w *Worker) Progress() bool { return uint32(w.call(c.progress, w.handle)) != 0 }

// Arm asks for the next event on EventFD. It reports false if there is work to do first.
func (w *Worker) Arm() bool { return Status(w.call(c.arm, w.handle)) == statusOK }

// Signal makes EventFD readable.
func (w *Worker) Signal() { w.call(c.signal, w.handle) }

// Message is a tagged message that has begun to arrive. It must be received once.
type Message struct {
	Tag    uint64
	Length uint64
	handle uintptr
}

// Next takes the oldest message of any tag out of UCX's matching.
func (w *Worker) Next() (m Message, ok bool) {
	const anyTag, remove = 0, 1
	info := &w.shared.info
	handle := w.call(c.probe, w.handle, anyTag, anyTag, remove, addressOf(info))
	return Message{info.tag, info.length, handle}, handle != 0
}

// Request is an operation that has been started.
type Request struct {
	// Err is the outcome, once the request is done.
	Err    error
	handle uintptr
	pinner runtime.Pinner
}

// Done reports whether the request had ended at the last [Worker.Check].
func (r *Request) Done() bool { return r.handle == 0 }

// start takes a ucs_status_ptr_t, which is a status or else a handle.
func (w *Worker) start(r *Request, result uintptr) *Request {
	if signed := int(result); signed <= 0 && signed >= int(statusLast) {
		r.End(Status(signed).err())
	} else {
		r.handle = result
		w.Check(r)
	}
	return r
}

// Check reports whether a request has ended, and if so lets go of its memory.
func (w *Worker) Check(r *Request) bool {
	if r.Done() {
		return true
	}
	status := Status(w.call(c.check, r.handle))
	if status == statusInProgress {
		return false
	}
	w.call(c.free, r.handle)
	r.End(status.err())
	return true
}

// End sets the outcome. A request that is not done may be ended only after its worker is destroyed.
func (r *Request) End(err error) {
	r.handle, r.Err = 0, err
	r.pinner.Unpin()
}

func (r *Request) pin(b []byte) uintptr {
	if len(b) == 0 {
		return 0
	}
	r.pinner.Pin(&b[0])
	return addressOf(&b[0])
}

// Send starts to send b, which is in use until the request is done.
func (w *Worker) Send(tag uint64, b []byte) *Request {
	r := new(Request)
	return w.start(r, w.call(c.send, w.endpoint, r.pin(b), uintptr(len(b)), uintptr(tag), addressOf(&w.shared.host)))
}

// Receive starts to receive m into b, which is in use until the request is done.
// If b is too short, the message is dropped.
func (w *Worker) Receive(m Message, b []byte) *Request {
	r := new(Request)
	return w.start(r, w.call(c.receive, w.handle, r.pin(b), uintptr(len(b)), m.handle, addressOf(&w.shared.host)))
}

// Flush starts a request that is done when the connection stands, and what was sent has left.
func (w *Worker) Flush() *Request {
	return w.start(new(Request), w.call(c.flush, w.endpoint, addressOf(&w.shared.plain)))
}

// Disconnect starts to close the connection. With force it does not wait for
// the peer, unless that has turned off the handling of failures.
func (w *Worker) Disconnect(force bool) *Request {
	if force {
		r := w.start(new(Request), w.call(c.disconnect, w.endpoint, addressOf(&w.shared.force)))
		if !errors.Is(r.Err, statusInvalid) {
			return r
		}
		if w.Failure != nil {
			return new(Request) // there is nothing left to close in order, and Destroy frees the rest
		}
	}
	return w.start(new(Request), w.call(c.disconnect, w.endpoint, addressOf(&w.shared.plain)))
}
