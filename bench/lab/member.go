package lab

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pelletier/go-toml/v2"

	"waypost/internal/base/atomicfile"
	"waypost/internal/logs/regions"
)

const stopPatience = 20 * time.Second

// member is one region's process.
type member struct {
	lab                       *lab
	name, configPath, logPath string

	mu       sync.Mutex // Held across a start or a stop.
	process  *exec.Cmd
	exited   chan struct{}
	expected atomic.Bool // Set while start or stop will report an exit, so that watch does not.
}

func (l *lab) newMember(index int, name string, file *regions.File) (*member, error) {
	base, err := filepath.Abs(filepath.Join(l.Dir, name))
	if err != nil {
		return nil, err
	}
	m := &member{lab: l, name: name, configPath: base + ".config.toml", logPath: filepath.Join(l.Dir, name+".log")}
	storeName := strings.ReplaceAll(name, "-", "_")
	settings, err := toml.Marshal(map[string]string{
		"data": base, "regions": base + ".regions.toml", "region": name, "trusted-proxies": "loopback",
		"listen": l.address(index, visitorPort), "api-listen": l.address(index, apiPort), "ops-listen": l.address(index, opsPort),
		"cassandra": strings.ReplaceAll(l.Cassandra, "{region}", storeName), "clickhouse": strings.ReplaceAll(l.ClickHouse, "{region}", storeName),
	})
	if err != nil {
		return nil, err
	}
	return m, errors.Join(atomicfile.Write(m.configPath, settings), l.network.SaveView(file, name, base+".regions.toml"))
}

// start returns when the region is ready, or when ctx ends.
func (m *member) start(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	program, err := os.Executable()
	if err != nil || ctx.Err() != nil {
		return err
	}
	log, err := os.OpenFile(m.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	process := exec.Command(program, append([]string{"serve", "--config", m.configPath}, m.lab.ServeArgs...)...)
	// The lab's own variables would override each region's settings.
	process.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "WAYPOST_") })
	process.Env = append(process.Env, "WAYPOST_ADMIN_KEY="+m.lab.AdminKey)
	process.Stderr = log
	process.SysProcAttr = childAttributes()
	banner, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return err
	}
	ready, exited := make(chan struct{}), make(chan struct{})
	m.process, m.exited = process, exited
	m.expected.Store(true)
	go m.watch(process, banner, ready, exited)
	select {
	case <-ready:
		m.expected.Store(false)
	case <-ctx.Done():
	case <-exited:
		m.process = nil
		return fmt.Errorf("region %s did not start: %s", m.name, m.lastLogLine())
	}
	return nil
}

func (m *member) watch(process *exec.Cmd, banner io.Reader, ready, exited chan struct{}) {
	defer close(exited)
	if _, err := bufio.NewReader(banner).ReadString('\n'); err == nil {
		close(ready)
	}
	_, _ = io.Copy(io.Discard, banner)
	err := process.Wait()
	if !m.expected.Load() {
		_, _ = fmt.Fprintf(m.lab.Out, "Region %s has ended (%v). `waypost lab restart %[1]s` starts it again.\n", m.name, err)
	}
}

func (m *member) lastLogLine() string {
	log, _ := os.ReadFile(m.logPath)
	text := strings.TrimSpace(string(log))
	return strings.TrimPrefix(text[strings.LastIndexByte(text, '\n')+1:], "waypost: ")
}

func (m *member) stop() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	process := m.process
	m.process = nil
	if process == nil {
		return nil
	}
	m.expected.Store(true)
	if err := process.Process.Signal(syscall.SIGTERM); err != nil {
		_ = process.Process.Kill() // It has ended, or the system has no such signal.
		<-m.exited
		return nil
	}
	killing := time.AfterFunc(stopPatience, func() { _ = process.Process.Kill() })
	defer killing.Stop()
	<-m.exited
	if !process.ProcessState.Success() {
		return fmt.Errorf("region %s ended with %s: see %s", m.name, process.ProcessState, m.logPath)
	}
	return nil
}
