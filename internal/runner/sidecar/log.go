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
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// A log file larger than this is rotated. One old file is kept.
const maxLogSize = 1 << 20

// Log writes to stderr, and to a file for the Argo CD Application.
type Log struct {
	Level slog.Level

	stderr io.Writer
	// file is nil if it can't be written.
	file    *os.File
	command string
	started time.Time
}

// OpenLog records the start of a call. A log file that can't be written is not an error.
func OpenLog(env Env, stderr io.Writer, folder, version string, args []string) (*Log, error) {
	cacheFolder, err := cache.Default()
	if err != nil {
		return nil, err
	}
	folder, _ = filepath.Abs(folder) // Locate reports a failure.
	level, known := map[string]slog.Level{
		"trace": slog.LevelDebug, "debug": slog.LevelDebug, "": slog.LevelInfo, "info": slog.LevelInfo,
		"warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError, "critical": slog.LevelError,
	}[strings.ToLower(env["SLUICE_LOG_LEVEL"])]
	if !known {
		return nil, fmt.Errorf("SLUICE_LOG_LEVEL is %q, but must be debug, info, warning or error", env["SLUICE_LOG_LEVEL"])
	}
	l := &Log{Level: level, stderr: stderr, command: strings.Join(args, " "), started: time.Now()}
	if name, dir := env["ARGOCD_APP_NAME"], env["SLUICE_LOG_DIR"]; name != "" && dir+cacheFolder.Dir != "" {
		if l.file, err = openFile(cmp.Or(dir, filepath.Join(cacheFolder.Dir, "logs")), name); err != nil && level <= slog.LevelWarn {
			fmt.Fprintf(stderr, "There is no log file, because it could not be opened: %v\n", err)
		}
	}
	var start strings.Builder
	fmt.Fprintf(&start, "%s started: %s\nversion: %s\nfolder: %s\n", l.started.Format(time.RFC3339), l.command, version, folder)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if unmaskedVariable.MatchString(name) {
			fmt.Fprintf(&start, "env: %s=%s\n", name, strings.Join(strings.Fields(redact.URLs(env[name])), " "))
		} else if loggedVariable.MatchString(name) {
			fmt.Fprintf(&start, "env: %s=%s\n", name, redact.Mask)
		}
	}
	l.writeDetail(start.String())
	return l, nil
}

var (
	loggedVariable = regexp.MustCompile(`^(ARGOCD|SLUICE|KUBE|PARAM)_`)
	// Only the values that are known to contain no secret are logged.
	unmaskedVariable = regexp.MustCompile(`^(ARGOCD_APP_(NAME|NAMESPACE|PROJECT_NAME|REVISION(_SHORT(_8)?)?|SOURCE_(PATH|REPO_URL|TARGET_REVISION))|` + inputVariable +
		`|KUBE_(VERSION|API_VERSIONS)|PARAM_(APPLICATION|CLUSTER)|SLUICE_(CACHE_(DIR|MAX_MB)|LOG_(DIR|LEVEL)|LOOKUP_IN_CLUSTER|PLUGIN_EXEC))$`)
	unsafeInFileName = regexp.MustCompile(`[^\w.-]`)
)

func openFile(dir, application string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	const longest = 240
	name := unsafeInFileName.ReplaceAllString(application, "-")
	name = filepath.Join(dir, name[:min(len(name), longest)]+".log")
	if info, err := os.Stat(name); err == nil && info.Size() > maxLogSize {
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

// writeDetail writes only to the file unless the level is debug, because Argo CD shows stderr in its error messages.
func (l *Log) writeDetail(text string) {
	if l.Level == slog.LevelDebug {
		_, _ = l.Write([]byte(text))
	} else if l.file != nil {
		_, _ = l.file.WriteString(text)
	}
}

// Close records the end of the call.
func (l *Log) Close(status int) {
	l.writeDetail(fmt.Sprintf("%s finished: %s\nexit status %d, elapsed %.2fs\n\n", time.Now().Format(time.RFC3339), l.command, status, time.Since(l.started).Seconds()))
	if l.file != nil {
		_ = l.file.Close()
	}
}
