//go:build unix

package sweepexec

import (
	"os/exec"
	"syscall"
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

func inOwnGroup(pid int) bool {
	group, err := syscall.Getpgid(pid)
	return err == nil && group == syscall.Getpgrp()
}

// send signals a process, and wakes it if it is stopped. It may have ended, or be another user's.
func send(pid int, signal syscall.Signal) {
	_ = syscall.Kill(pid, signal)
	_ = syscall.Kill(pid, syscall.SIGCONT)
}
