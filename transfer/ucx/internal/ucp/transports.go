package ucp

import (
	"regexp"
	"runtime"
)

var lanePattern = regexp.MustCompile(`lane\[\d+\]: *\d+:(\w+)/`)

// Transports returns the names of the transports of a connection that stands, or nil if UCX does not tell.
// They come from UCX's report, since ucp_ep_query lacks them in 1.13.
func (w *Worker) Transports() (names []string) {
	report := make([]byte, 16<<10) // the lanes come first
	var pinner runtime.Pinner
	pinner.Pin(&report[0])
	defer pinner.Unpin()
	stream := c.openMemory(addressOf(&report[0]), uintptr(len(report)), "w")
	if stream == 0 {
		return nil
	}
	c.endpointPrint(w.endpoint, stream)
	c.closeStream(stream)
	for _, lane := range lanePattern.FindAllSubmatch(report, -1) {
		names = append(names, string(lane[1]))
	}
	return names
}
