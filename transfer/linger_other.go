//go:build !linux

package transfer

import "net"

func linger(net.Conn) (wait func()) { return func() {} }
