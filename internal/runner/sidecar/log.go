package sidecar

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// A log that has passed this is set aside, in place of the one before.
const maxLog = 1 << 20

// Log writes to stderr, and to a file for the Argo CD Application.
type Log struct {
	Level slog.Level

	stderr io.Writer
	// file is nil if it can't be written.
	file    *os.File
	command string
	started time.Time
}

// OpenLog records the start of a call. A file that can't be written fails nothing.
func OpenLog(env Env, stderr io.Writer, cacheDir, folder, version string, args []string) (*Log, error) {
	level, known := map[string]slog.Level{
		"trace": slog.LevelDebug, "debug": slog.LevelDebug, "": slog.LevelInfo, "info": slog.LevelInfo,
		"warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError, "critical": slog.LevelError,
	}[strings.ToLower(env["SLUICE_LOG_LEVEL"])]
	if !known {
		return nil, fmt.Errorf("SLUICE_LOG_LEVEL is %q, and not debug, info, warning or error", env["SLUICE_LOG_LEVEL"])
	}
	l := &Log{Level: level, stderr: stderr, command: strings.Join(args, " "), started: time.Now()}
	if name, dir := env["ARGOCD_APP_NAME"], env["SLUICE_LOG_DIR"]; name != "" && dir+cacheDir != "" {
		var err error
		if l.file, err = openFile(cmp.Or(dir, filepath.Join(cacheDir, "logs")), name); err != nil && level <= slog.LevelWarn {
			fmt.Fprintf(stderr, "There is no log file: %v\n", err)
		}
	}
	var start strings.Builder
	fmt.Fprintf(&start, "%s started: %s\nversion: %s\nfolder: %s\n", l.started.Format(time.RFC3339), l.command, version, folder)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if plain.MatchString(name) {
			fmt.Fprintf(&start, "env: %s=%s\n", name, strings.Join(strings.Fields(redact.URLs(env[name])), " "))
		} else if relevant.MatchString(name) {
			fmt.Fprintf(&start, "env: %s=%s\n", name, redact.Mask)
		}
	}
	l.note(start.String())
	return l, nil
}

var (
	relevant = regexp.MustCompile(`^(ARGOCD|SLUICE|KUBE|PARAM)_`)
	// Only what is known to hold no secret is shown.
	plain = regexp.MustCompile(`^(ARGOCD_APP_(NAME|NAMESPACE|PROJECT_NAME|REVISION(_SHORT(_8)?)?|SOURCE_(PATH|REPO_URL|TARGET_REVISION))|` + inputVariable +
		`|KUBE_(VERSION|API_VERSIONS)|PARAM_(APPLICATION|CLUSTER)|SLUICE_(CACHE_(DIR|MAX_MB)|LOG_(DIR|LEVEL)|LOOKUP_IN_CLUSTER|PLUGIN_EXEC))$`)
	notInNames = regexp.MustCompile(`[^\w.-]`)
)

func openFile(dir, application string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	const longest = 240
	name := notInNames.ReplaceAllString(application, "-")
	name = filepath.Join(dir, name[:min(len(name), longest)]+".log")
	if info, err := os.Stat(name); err == nil && info.Size() > maxLog {
		_ = os.Rename(name, name+".old") // Another call may have done it first.
	}
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func (l *Log) Write(text []byte) (int, error) {
	if l.file != nil {
		_, _ = l.file.Write(text)
	}
	return l.stderr.Write(text)
}

// note keeps text off stderr, which Argo CD shows in an error, unless the level is debug.
func (l *Log) note(text string) {
	if l.Level == slog.LevelDebug {
		_, _ = l.Write([]byte(text))
	} else if l.file != nil {
		_, _ = l.file.WriteString(text)
	}
}

// Close records the end of the call.
func (l *Log) Close(status int) {
	l.note(fmt.Sprintf("%s finished: %s\nexit status %d, elapsed %.2fs\n\n", time.Now().Format(time.RFC3339), l.command, status, time.Since(l.started).Seconds()))
	if l.file != nil {
		_ = l.file.Close()
	}
}
