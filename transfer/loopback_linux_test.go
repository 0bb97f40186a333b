package transfer

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gozarr/zarr/internal/testing/must"
)

func TestLoopbackIsNotPaced(t *testing.T) {
	for _, transport := range []string{"tcp", "tls"} {
		sender, receiver := pair(t, transport)
		for _, e := range []*Endpoint{sender, receiver} {
			var algorithm string
			control(transportOf(e.conn).(*net.TCPConn), func(fd int) {
				algorithm = must.Get(unix.GetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION))
			})
			if algorithm != "reno" {
				t.Errorf("%s uses %q", transport, algorithm)
			}
		}
	}
}
