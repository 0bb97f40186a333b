package sweepexec

import (
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// In place of a mark and a watchdog, this process joins a job object. Its
// descendants are then in it too, and Windows ends them when this process ends.

func newMark() string                { return "" }
func isMark(string) bool             { return false }
func marked(string) []int            { return nil }
func startWatchdog(string) *exec.Cmd { return nil }
func witnessCommand() *exec.Cmd      { return nil }
func inOwnGroup(int) bool            { return true }

func setMark(string) error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}

// send can only kill. Ctrl-C reaches the programs through the console.
func send(pid int, signal syscall.Signal) {
	if signal == syscall.SIGINT {
		return
	}
	if process, err := os.FindProcess(pid); err == nil {
		_ = process.Kill() // it may have ended
		_ = process.Release()
	}
}
