// Package remotetest tests the remote stores against real servers, which
// .ci/servers/start runs on loopback, and against proxies that misbehave.
package remotetest
