package ucx

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// socket is a duplicate of the TCP socket by which UCX made a connection, and learns of its end.
// UCX watches it from a thread of its own, and so reports the end only some time later.
type socket struct{ fd int }

// findSocket returns this process's socket between two addresses, or nil.
func findSocket(local, remote netip.AddrPort) *socket {
	connects := func(fd int) bool {
		return addressIs(unix.Getsockname, fd, local) && addressIs(unix.Getpeername, fd, remote)
	}
	entries, _ := os.ReadDir("/proc/self/fd") // without them, none is found
	for _, entry := range slices.Backward(entries) {
		fd, err := strconv.Atoi(entry.Name())
		if err != nil || !connects(fd) {
			continue
		}
		if fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err != nil {
			return nil
		}
		if connects(fd) {
			return &socket{fd}
		}
		_ = unix.Close(fd) // the number has been reused meanwhile
	}
	return nil
}

func addressIs(get func(int) (unix.Sockaddr, error), fd int, want netip.AddrPort) bool {
	address, _ := get(fd) // nil for what is no socket
	got, ok := address.(*unix.SockaddrInet4)
	return ok && netip.AddrPortFrom(netip.AddrFrom4(got.Addr), uint16(got.Port)) == want
}

// stands reports whether neither end has hung up.
func (s *socket) stands() bool {
	events := []unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLRDHUP}}
	for {
		if n, err := unix.Poll(events, 0); !errors.Is(err, unix.EINTR) {
			return n == 0
		}
	}
}

// hangUp makes UCX fail the connection at both ends.
func (s *socket) hangUp() { _ = unix.Shutdown(s.fd, unix.SHUT_RDWR) } // fails only if it has ended

// unanswered reports whether the peer has yet to hang up too.
func (s *socket) unanswered() bool {
	info, err := unix.GetsockoptTCPInfo(s.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && (info.State == unix.BPF_TCP_FIN_WAIT1 || info.State == unix.BPF_TCP_FIN_WAIT2)
}

func (s *socket) close() { _ = unix.Close(s.fd) } // nothing was written to it
