//go:build unix

package sweepexec

import (
	"cmp"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

func witnessCommand() *exec.Cmd {
	path, err := exec.LookPath("cat")
	if err != nil {
		path = "/bin/cat"
	}
	return exec.Command(path, "-u")
}

// startWatchdog returns nil if the system does not allow one.
func startWatchdog(mark string) *exec.Cmd {
	cmd := &exec.Cmd{
		Path: executable(), Args: []string{"gozarr", watchdogFlag, mark}, Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	// cmd keeps the pipe open until it is waited for.
	if _, err := cmd.StdinPipe(); err != nil || cmd.Start() != nil {
		return nil
	}
	return cmd
}

// families numbers the variants of the mark.
var families atomic.Uint32

// family is a program with all its descendants.
type family struct {
	// mark is empty if the descendants cannot be found.
	mark string
}

func (s *supervisor) startFamily(cmd *exec.Cmd) (f family, err error) {
	if s.mark == "" {
		return f, cmd.Start()
	}
	f.mark, err = startMarked(cmd, s.mark, families.Add(1))
	return f, err
}

// end ends the family, given a list that has the program for as long as that runs.
func (f family) end(program func() []int) {
	terminate(func() []int { return withMarked(program(), f.mark) })
}

func (family) release() {}

// signalName returns the name of the signal that has ended a program.
func signalName(exit *exec.ExitError) string {
	status, _ := exit.Sys().(syscall.WaitStatus)
	return cmp.Or(unix.SignalName(status.Signal()), strconv.Itoa(int(status.Signal())))
}

func inOwnGroup(pid int) bool {
	group, err := syscall.Getpgid(pid)
	return err == nil && group == syscall.Getpgrp()
}

// send signals a process, and wakes it if it is stopped. It may have ended, or be another user's.
func send(pid int, signal syscall.Signal) {
	_ = syscall.Kill(pid, signal)
	_ = syscall.Kill(pid, syscall.SIGCONT)
}
