//go:build unix

package transfer

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// writeWithFile writes some of b, and with it a duplicate of f.
func writeWithFile(socket *net.UnixConn, b []byte, f *os.File) (n int, err error) {
	raw, err := f.SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := raw.Control(func(fd uintptr) { n, _, err = socket.WriteMsgUnix(b, unix.UnixRights(int(fd)), nil) })
	return max(n, 0), errors.Join(closed, err)
}

// readWithFile reads into b, and sets *file if one comes along. A second one is an error.
func readWithFile(conn net.Conn, b []byte, file **os.File) (int, error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return conn.Read(b)
	}
	var control [32]byte
	n, controlLen, _, _, err := socket.ReadMsgUnix(b, control[:])
	if errors.Is(err, unix.ECONNRESET) {
		err = io.EOF // the peer left messages unread, but all of its own have come
	}
	// Whatever is not a descriptor is of no use, and a missing descriptor is noticed later.
	messages, _ := unix.ParseSocketControlMessage(control[:max(controlLen, 0)])
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for _, fd := range fds {
			if *file == nil {
				*file = os.NewFile(uintptr(fd), "the received handle")
			} else {
				err = errors.Join(fmt.Errorf("%w: it has more than one handle", ErrProtocol), unix.Close(fd))
			}
		}
	}
	return max(n, 0), err
}
