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

// family is a program with its descendants, in a job within the sweep's.
type family struct {
	// job is 0 if the descendants cannot be found.
	job windows.Handle
}

// startFamily misses a child that the program starts in the moment before it joins the job.
func (*supervisor) startFamily(cmd *exec.Cmd) (family, error) {
	if err := cmd.Start(); err != nil {
		return family{}, err
	}
	job, _ := windows.CreateJobObject(nil, nil) // without it only the program is ended
	_ = cmd.Process.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(job, windows.Handle(process)) // it may have ended
	})
	return family{job}, nil
}

// end ends the family, given a list that has the program for as long as that runs.
func (f family) end(program func() []int) {
	if f.job != 0 {
		_ = windows.TerminateJobObject(f.job, 1) // what is left ends with the sweep
	}
	terminate(program)
}

func (f family) release() {
	if f.job != 0 {
		_ = windows.CloseHandle(f.job) // it is valid
	}
}

func signalName(*exec.ExitError) string { return "" }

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
