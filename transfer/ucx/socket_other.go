//go:build !linux

package ucx

import "net/netip"

// The library does not load on this system, so nothing reaches these.

type socket struct{}

func findSocket(_, _ netip.AddrPort) *socket { return nil }

func (*socket) stands() bool     { return false }
func (*socket) hangUp()          {}
func (*socket) unanswered() bool { return false }
func (*socket) close()           {}
