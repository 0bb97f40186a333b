package ucx

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gozarr/zarr/internal/sys/mem"
	"github.com/gozarr/zarr/transfer/internal/wire"
	"github.com/gozarr/zarr/transfer/ucx/internal/ucp"
)

// arrival is a message that has begun to arrive.
//
// No receive is ever posted ahead of its message. So its length is known before
// any target is touched, and a receiver that gives up has nothing to take back.
type arrival struct {
	ucp.Message
	number  uint64       // among the views that the peer has sent
	header  *wire.Header // nil if it came bare
	refusal error        // of a message that is skipped

	request *ucp.Request // nil until its bytes are asked for
	staged  *mem.Scratch // where they go, unless that is a target
	whole   bool         // they were all here when they were asked for
	late    bool         // they were pulled after the connection had ended
	cost    int          // to the backlog
}

const (
	// arrivalCost is what a message costs the backlog beyond its bytes.
	arrivalCost = 256
	// largestEager is about the most that UCX sends unasked.
	largestEager = 256 << 10
)

// inbox is the receiving half of an endpoint.
type inbox struct {
	unsorted []*arrival            // in order of arrival, from a control message that is not yet whole
	queues   map[uint64][]*arrival // by tag, those that no receiver holds
	unasked  map[*arrival]struct{} // those with no request, which UCX still holds
	fetching []*arrival            // those whose request is not done
	waiting  map[uint64]int        // by tag, the receivers at work
	cost     int

	received     uint64 // views so far
	nextHeader   *wire.Header
	receivedType wire.NamedType

	peerControls bool // it sends and reads control messages
	peerEnded    bool
	givenUp      []uint64 // sorted
	fault        error    // of a control message, after which no other can be trusted
}

func newInbox() inbox {
	return inbox{queues: map[uint64][]*arrival{}, unasked: map[*arrival]struct{}{}, waiting: map[uint64]int{}}
}

// collectMessages takes new messages from the worker in the order of their sending, which pairs each header with its view.
func (e *Endpoint) collectMessages() (changed bool) {
	for m, ok := e.worker.Next(); ok; m, ok = e.worker.Next() {
		a := &arrival{Message: m}
		switch {
		case m.Tag != ControlTag:
			e.unasked[a] = struct{}{}
		case m.Length > maxControl:
			e.skip(a, fmt.Errorf("%w: it has %d bytes under ControlTag", wire.ErrProtocol, m.Length))
		default:
			e.stage(a)
		}
		e.unsorted = append(e.unsorted, a)
	}
	for len(e.unsorted) > 0 {
		a := e.unsorted[0]
		if a.Tag == ControlTag && !a.request.Done() {
			break
		}
		e.unsorted[0], e.unsorted = nil, e.unsorted[1:]
		changed = true
		if e.fault != nil {
			continue
		}
		if a.Tag == ControlTag {
			e.readControl(a)
		} else {
			e.enqueue(a)
		}
	}
	return changed
}

func (e *Endpoint) readControl(a *arrival) {
	defer e.forget(a)
	var c control
	switch {
	case a.refusal != nil:
		e.fault = a.refusal
	case a.request.Err != nil:
		e.fault = fmt.Errorf("%w: %w", ErrDisconnected, a.request.Err)
	default:
		c, e.fault = parseControl(a.staged.B, &e.receivedType)
	}
	if e.fault != nil {
		e.end(e.fault, 0)
		return
	}
	if !c.end {
		e.greet()
	}
	e.peerControls, e.nextHeader = true, cmp.Or(c.header, e.nextHeader)
	if c.end {
		slices.Sort(c.givenUp)
		e.peerEnded, e.givenUp = true, c.givenUp
	}
}

func (e *Endpoint) enqueue(a *arrival) {
	a.number, a.header = e.received, e.nextHeader
	e.received++
	e.nextHeader = nil
	switch h := a.header; {
	case h != nil && (h.Tag != a.Tag || uint64(h.Length) != a.Length):
		e.skip(a, fmt.Errorf("%w: it has %d bytes, after a header for %d bytes with tag %d", wire.ErrProtocol, a.Length, h.Length, h.Tag))
	case a.Length > uint64(min(e.maxMessage, mem.MaxBytes)):
		e.skip(a, fmt.Errorf("%w: it takes %d bytes, and MaxMessage is %d", wire.ErrTooLarge, a.Length, e.maxMessage))
	}
	e.charge(a, int(min(a.Length, largestEager)))
	e.queues[a.Tag] = append(e.queues[a.Tag], a)
}

func (e *Endpoint) charge(a *arrival, bytes int) {
	e.cost += arrivalCost + bytes - a.cost
	a.cost = arrivalCost + bytes
}

// fetch asks for a message's bytes.
func (e *Endpoint) fetch(a *arrival, into []byte) {
	delete(e.unasked, a)
	a.request = e.track(e.worker.Receive(a.Message, into))
	a.whole = a.request.Done()
	if !a.whole {
		e.survey()
		e.fetching = append(e.fetching, a)
	}
}

// collectFetches notes the messages whose bytes have just come.
func (e *Endpoint) collectFetches() {
	e.fetching = slices.DeleteFunc(e.fetching, func(a *arrival) bool {
		if !a.request.Done() {
			return false
		}
		a.late = a.header != nil && e.pulls() && !e.stands()
		return true
	})
}

// receiving reports whether any bytes that were asked for are still to come.
func (e *Endpoint) receiving() bool { return len(e.fetching) > 0 }

// stage fetches a message into a buffer of the endpoint's.
func (e *Endpoint) stage(a *arrival) {
	a.staged = mem.Borrow(int(a.Length))
	e.charge(a, int(a.Length))
	e.fetch(a, a.staged.B)
}

func (e *Endpoint) skip(a *arrival, refusal error) {
	a.refusal = refusal
	e.fetch(a, nil)
}

// forget lets go of a message whose buffer, if it has one, is out of UCX's hands.
func (e *Endpoint) forget(a *arrival) {
	wasFull := e.cost > e.backlog
	e.cost -= a.cost
	a.staged.Release()
	a.cost, a.staged = 0, nil
	if wasFull && e.cost <= e.backlog {
		e.rouse()
	}
}

// take removes the oldest message with a tag from its queue.
func (e *Endpoint) take(tag uint64) *arrival {
	queue := e.queues[tag]
	a := queue[0]
	queue[0], e.queues[tag] = nil, queue[1:]
	if len(queue) == 1 {
		delete(e.queues, tag)
	}
	return a
}

// putBack undoes take.
func (e *Endpoint) putBack(a *arrival) {
	queue := e.queues[a.Tag]
	at, _ := slices.BinarySearchFunc(queue, a, func(x, y *arrival) int { return cmp.Compare(x.number, y.number) })
	e.queues[a.Tag] = slices.Insert(queue, at, a)
	e.announce()
}

// paused reports whether the backlog is full and no call needs the worker.
// If a receiver does, it sets aside the messages whose sender may be waiting to send that one's.
func (e *Endpoint) paused() bool {
	if len(e.sleepers) == 0 {
		return e.cost > e.backlog && len(e.requests) == 0
	}
	if len(e.waiting) == 0 || e.cost > e.backlog {
		return false
	}
	for a := range e.unasked {
		sorted := a.cost > 0
		if sorted && e.waiting[a.Tag] == 0 && e.cost-a.cost+arrivalCost+int(a.Length) <= e.backlog {
			e.stage(a)
		}
	}
	return false
}

// rescue takes the messages that UCX still holds, after the connection and before the worker ends.
// Those that had arrived whole can then still be received.
func (e *Endpoint) rescue() {
	deadline := time.Now().Add(stepPatience)
	for a := range e.unasked {
		if sorted := a.cost > 0; e.closed || !sorted {
			e.skip(a, ErrDisconnected)
			continue
		}
		e.stage(a)
		if !a.whole {
			e.finish(deadline, a.request.Done)
		}
		if a.request.Done() && a.request.Err != nil {
			e.forget(a)
		}
	}
}

// outcome returns the error of a message whose request is done.
func (e *Endpoint) outcome(a *arrival) error {
	if a.refusal != nil {
		return a.refusal
	}
	if a.request.Err != nil {
		return fmt.Errorf("%w inside a message: %s", ErrDisconnected, a.request.Err.Error())
	}
	if _, givenUp := slices.BinarySearch(e.givenUp, a.number); givenUp {
		return fmt.Errorf("%w: it gave up sending this message", ErrDisconnected)
	}
	if a.late && !e.peerEnded {
		// The end does not fit in a queue that is full.
		return fmt.Errorf("%w: it may have given up sending this message", ErrDisconnected)
	}
	return nil
}
