//go:build unix

package tool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// ownGroup makes cmd lead a process group, all of which ends when its context does.
func ownGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error {
		killGroup(cmd.Process)
		return nil
	}
}

// killGroup can fail only if the group has already gone.
func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }

// reapGroup matters in a container, where orphans become this process's children and would use up its process ids.
func reapGroup(leader *os.Process) {
	for err := error(nil); err == nil || errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(-leader.Pid, nil, 0, nil)
	}
}

// holdForks keeps a child from inheriting a program that is open for writing, which then couldn't be started.
func holdForks(isProgram bool) (release func()) {
	if !isProgram {
		return func() {}
	}
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}

// warden cleans up if this process is killed, as a worker is at a timeout. It is a shell that waits for its input to close.
// The nil warden is for an image with no shell, where the end of the container does the same.
type warden struct {
	cmd   *exec.Cmd
	input io.Writer
}

const wardenScript = `while read -r next; do group=$next; done; [ -z "$group" ] || kill -KILL "-$group"; chmod -R u+rwx "$0"; rm -rf "$0"`

func newWarden(folder string) *warden {
	cmd := exec.Command("/bin/sh", "-c", wardenScript, folder)
	cmd.Env, cmd.SysProcAttr = []string{"PATH=" + os.Getenv("PATH")}, &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	return &warden{cmd, input}
}

func (w *warden) watch(group int) {
	if w != nil {
		fmt.Fprintln(w.input, group)
	}
}

func (w *warden) dismiss() {
	if w != nil {
		_, _ = w.cmd.Process.Kill(), w.cmd.Wait()
	}
}
