//go:build !linux

package transfer

import "net"

func unpace(net.Conn) {}
