//go:build !unix

package transfer

import (
	"errors"
	"net"
	"os"
)

func writeWithFile(*net.UnixConn, []byte, *os.File) (int, error) { return 0, errors.ErrUnsupported }

func readWithFile(conn net.Conn, b []byte, _ **os.File) (int, error) { return conn.Read(b) }
