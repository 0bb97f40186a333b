package transfer

import (
	"net"

	"golang.org/x/sys/unix"
)

// unpace turns off pacing on a loopback connection. There is no congestion to
// avoid, and BBR, where it is the default, halves the rate. Any user may choose Reno.
func unpace(conn net.Conn) {
	socket, isTCP := conn.(*net.TCPConn)
	if !isTCP {
		return
	}
	if peer, ok := socket.RemoteAddr().(*net.TCPAddr); !ok || !peer.IP.IsLoopback() {
		return
	}
	control(socket, func(fd int) {
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // the default is only slower
	})
}
