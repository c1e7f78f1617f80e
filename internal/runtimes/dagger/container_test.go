package dagger

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/dagger/daggertest"
)

// call runs one unit, and returns its output or error.
func call(t *testing.T, b *batcher, in string) string {
	out, err := echo.Call(t.Context(), b, in, nil)
	if err != nil {
		return err.Error()
	}
	return out
}

func rule(err error) string {
	if err == nil {
		return "no error"
	}
	return finding.From(err, "no rule").Rule
}

func TestADynamicallyLinkedBinaryIsRefusedAtTheStart(t *testing.T) {
	engine, o := startFakeEngine(t), options(t)
	engine.Sluice = o.Executable
	program, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{
		elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1},
		elf.Prog64{Type: uint32(elf.PT_INTERP)},
	})
	check(t, err)
	o.Executable = write(t, filepath.Join(t.TempDir(), "sluice"), string(program))
	_, err = open(t, o, runtimes.Container{})
	expect(t, fmt.Sprint(err), "not built with CGO_ENABLED=0")

	o.Image = daggertest.SluiceImage
	expect(t, call(t, mustOpen(t, o, runtimes.Container{}), "hello"), "hello")
}

func TestAWorkerThatCannotStartIsTheEnginesFailure(t *testing.T) {
	engine, o := startFakeEngine(t), options(t)
	o.Image, engine.Sluice = daggertest.SluiceImage, write(t, filepath.Join(t.TempDir(), "sluice"), "for another processor")
	b := mustOpen(t, o, runtimes.Container{})
	_, err := echo.Call(t.Context(), b, "a", nil)
	if started, _ := engine.Execs(); rule(err) != "dagger-engine" || started != 1 {
		t.Fatalf("got %s after %d commands: %v", rule(err), started, err)
	}
	expect(t, err.Error(), "exit code: 1 fork/exec /.sluice/sluice: exec format error")
	if again := call(t, b, "b"); again != err.Error() {
		t.Errorf("equal failures have different messages:\n%s\n%s", err, again)
	}
}

func TestImagesAreCheckedBeforeAnyCommand(t *testing.T) {
	startFakeEngine(t)
	o := options(t)
	_, err := open(t, o, runtimes.Container{Image: daggertest.BrokenImage})
	expect(t, fmt.Sprint(rule(err), ": ", err), "dagger-image: the engine can't get image example.com/broken:1: failed to pull a layer")

	o.Image = daggertest.Image
	_, err = open(t, o, runtimes.Container{})
	expect(t, fmt.Sprint(err), "can't get /usr/local/bin/sluice from the image example.com/tool:1")
}

func TestOfflineRefusesImages(t *testing.T) {
	engine, o, warnings := startFakeEngine(t), options(t), ""
	o.Offline, o.Warn = true, func(f finding.Finding) { warnings += f.Message }
	expect(t, call(t, mustOpen(t, o, runtimes.Container{Network: true}), "hello"), "hello")
	expect(t, warnings, "off the network")

	_, err := open(t, o, runtimes.Container{Image: daggertest.Image})
	expect(t, fmt.Sprint(rule(err), ": ", err), "dagger-image: --offline forbids")
	o.Image = daggertest.SluiceImage
	_, err = open(t, o, runtimes.Container{})
	expect(t, fmt.Sprint(err), "--offline forbids")
	if engine.Kept("example.com") {
		t.Error("the engine was asked for an image")
	}
}

func TestAnEmptyContainerGetsTheCACertificates(t *testing.T) {
	startFakeEngine(t)
	t.Setenv("SSL_CERT_FILE", write(t, filepath.Join(t.TempDir(), "roots.pem"), "the roots"))
	expect(t, call(t, mustOpen(t, options(t), runtimes.Container{}), "read /etc/ssl/certs/ca-certificates.crt"), "the roots")
}

func TestAUnitCannotChangeTheMountsOfTheNext(t *testing.T) {
	engine, o := startFakeEngine(t), options(t)
	check(t, os.Chmod(write(t, filepath.Join(o.Root, "folder/file"), "original"), 0o666))
	spec := runtimes.Container{Mounts: []runtimes.Mount{{Source: "folder", Target: "/folder"}, {Source: "folder/file", Target: "/file"}}}
	got := runAsOneBatch(t.Context(), mustOpen(t, o, spec), "write /folder/file", "write /file", "read /folder/file", "read /file")
	if want := []string{"permission denied", "permission denied", "original", "original"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	// This engine has no read-only mounts.
	engine.Version = "v0.20.8"
	b := mustOpen(t, o, spec)
	before, _ := engine.Execs()
	read := make(chan string)
	for range 3 {
		go func() { read <- call(t, b, "write /folder/file") + " " + call(t, b, "read /folder/file") }()
	}
	for range 3 {
		expect(t, <-read, "written original")
	}
	if started, _ := engine.Execs(); started-before != 6 {
		t.Errorf("6 units ran in %d commands", started-before)
	}
}

func TestLinksAndNamesThatLookLikePatternsAreSent(t *testing.T) {
	startFakeEngine(t)
	o := options(t)
	for _, name := range []string{"values[1].yaml", "!first", "folder/file"} {
		write(t, filepath.Join(o.Root, name), "content")
	}
	for link, target := range map[string]string{"file-link": "folder/file", "folder-link": "folder"} {
		check(t, os.Symlink(target, filepath.Join(o.Root, link)))
	}
	check(t, os.Rename(o.Executable, o.Executable+"[1]"))
	o.Executable += "[1]"
	for source, path := range map[string]string{"values[1].yaml": "/in", "!first": "/in", "file-link": "/in", "folder-link": "/in/file"} {
		b := mustOpen(t, o, runtimes.Container{Mounts: []runtimes.Mount{{Source: source, Target: "/in"}}})
		expect(t, call(t, b, "read "+path), "content")
	}
}

func TestTmpIsNoLargerThanTheMemoryLimit(t *testing.T) {
	engine := startFakeEngine(t)
	for memory, want := range map[int64]string{0: "2147483648", 5 << 30: "5368709120"} {
		expect(t, call(t, mustOpen(t, options(t), runtimes.Container{Memory: memory}), "hello"), "hello")
		expect(t, engine.TempSize(), want)
	}
}

func TestAWorkerHasOnlyTheVariablesOfItsImageAndBlock(t *testing.T) {
	startFakeEngine(t)
	b := mustOpen(t, options(t), runtimes.Container{Image: daggertest.Image, Env: map[string]string{"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "NO_PROXY": "*"}})
	got := slices.DeleteFunc(strings.Split(call(t, b, "env"), "|"), func(pair string) bool { return strings.HasPrefix(pair, "GORACE=") })
	if want := []string{"HOME=/tmp", "NO_PROXY=*", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", daggertest.ImageEnv, "PATH=/usr/bin:/bin"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
