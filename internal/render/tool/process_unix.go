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

// startOwnGroup makes cmd the leader of a new process group. The whole group is killed when cmd's context ends.
func startOwnGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error {
		killGroup(cmd.Process)
		return nil
	}
}

// killGroup can fail only if the group has already gone.
func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }

// reapGroup waits for the killed processes. In a container they become our children, and as zombies would use up process ids.
func reapGroup(leader *os.Process) {
	for err := error(nil); err == nil || errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(-leader.Pid, nil, 0, nil)
	}
}

// blockForks stops a new child from inheriting an executable that is open for writing. Running that would fail with ETXTBSY.
func blockForks(isExecutable bool) (unblock func()) {
	if !isExecutable {
		return func() {}
	}
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}

// orphanKiller kills the tool and removes its folder if this process is killed, as a worker is at a timeout. It is a shell
// that waits for its stdin to close. It is nil in an image without a shell, where stopping the container has the same effect.
type orphanKiller struct {
	cmd   *exec.Cmd
	input io.Writer
}

const orphanKillerScript = `while read -r next; do group=$next; done; [ -z "$group" ] || kill -KILL "-$group"; chmod -R u+rwx "$0"; rm -rf "$0"`

func newOrphanKiller(folder string) *orphanKiller {
	cmd := exec.Command("/bin/sh", "-c", orphanKillerScript, folder)
	cmd.Env, cmd.SysProcAttr = []string{"PATH=" + os.Getenv("PATH")}, &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	return &orphanKiller{cmd, input}
}

func (k *orphanKiller) watch(group int) {
	if k != nil {
		fmt.Fprintln(k.input, group)
	}
}

func (k *orphanKiller) stop() {
	if k != nil {
		_, _ = k.cmd.Process.Kill(), k.cmd.Wait()
	}
}
