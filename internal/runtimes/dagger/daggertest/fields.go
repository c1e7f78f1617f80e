package daggertest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/vektah/gqlparser/v2/ast"
)

// file is a file, a folder or a secret.
type file struct {
	// content is a path on this machine, or a secret's text.
	content string
	// writable is true if a user other than root can change it.
	writable bool
	// err is reported only when the content is needed, since the engine is lazy.
	err error
}

// state is what one query has built so far.
type state struct {
	engine *Engine
	onHost bool
	// selected is set once the query has moved on from a container to one file.
	selected *file

	image        string
	files        map[string]file
	env, secrets []string
	tempSize     string
	// err is reported only when the container is needed.
	err error
}

func newState(e *Engine) *state {
	// Under the race detector, each process would otherwise wait a second at its end.
	return &state{engine: e, files: map[string]file{}, env: []string{"GORACE=atexit_sleep_ms=0"}}
}

func (s *state) resolve(ctx context.Context, f *ast.Field) (map[string]any, error) {
	if f.Name == "envVariables" {
		var variables []map[string]string
		for _, pair := range s.env {
			name, value, _ := strings.Cut(pair, "=")
			variables = append(variables, map[string]string{"name": name, "value": value})
		}
		return map[string]any{f.Name: variables}, s.err
	}
	value, err := s.apply(ctx, f)
	if err != nil || len(f.SelectionSet) == 0 {
		return map[string]any{f.Name: value}, err
	}
	inner, err := s.resolve(ctx, f.SelectionSet[0].(*ast.Field))
	return map[string]any{f.Name: inner}, err
}

func (s *state) apply(ctx context.Context, f *ast.Field) (string, error) {
	get := func(name string) string {
		if argument := f.Arguments.ForName(name); argument != nil {
			return argument.Value.Raw
		}
		return ""
	}
	e := s.engine
	switch f.Name {
	case "version":
		return e.Version, nil
	case "defaultPlatform":
		return e.Platform, nil
	case "id":
		return e.store(*s.selected), nil
	case "sync":
		if s.selected == nil {
			return rand.Text(), s.err
		}
		return e.store(*s.selected), s.selected.err
	case "imageRef":
		return s.image + "@" + Digest, nil
	case "container", "withUser":
	case "host":
		s.onHost = true
	case "from":
		return "", s.from(strings.TrimSuffix(get("address"), "@"+Digest))
	case "setSecret":
		s.selected = &file{content: get("plaintext")}
	case "file", "directory":
		s.selected = new(s.find(get("path")))
	case "withFile", "withMountedFile", "withMountedDirectory":
		if get("readOnly") != "" && (f.Name != "withMountedDirectory" || semver.MustParse(e.Version).LessThan(semver.MustParse("v0.21.0"))) {
			return "", fmt.Errorf(`unknown argument "readOnly" on field "Container.%s"`, f.Name)
		}
		source := e.load(get("source"))
		source.writable = (source.writable || get("owner") != "") && get("readOnly") != "true"
		s.files[get("path")], s.err = source, errors.Join(s.err, source.err)
	case "withNewFile":
		created := file{content: filepath.Join(e.dir, rand.Text()), writable: true}
		s.files[get("path")] = created
		return "", os.WriteFile(created.content, []byte(get("contents")), 0o644)
	case "withMountedTemp":
		s.tempSize = get("size")
	case "withEnvVariable":
		s.env = append(s.env, get("name")+"="+get("value"))
	case "withSecretVariable":
		s.secrets = append(s.secrets, get("name")+"="+e.load(get("secret")).content)
	case "withExec":
		return "", s.exec(ctx, f.Arguments.ForName("args").Value.Children)
	case "export":
		return get("path"), os.Rename(s.selected.content, get("path"))
	default:
		return "", fmt.Errorf("the fake engine has no field %q", f.Name)
	}
	return "", nil
}

func (s *state) from(image string) error {
	switch s.image = image; image {
	case Image:
		s.env = append(s.env, ImageEnv)
	case SluiceImage:
		s.files["/usr/local/bin/sluice"] = file{content: s.engine.Sluice}
	case BrokenImage:
		s.err = errors.New("failed to pull a layer: not found")
	default:
		return errors.New("failed to resolve image: not found")
	}
	return nil
}

func (s *state) find(path string) file {
	if s.onHost {
		return s.engine.upload(path)
	}
	found, ok := s.files[path]
	if found.err = s.err; !ok && s.err == nil {
		found.err = fmt.Errorf("%s: no such file or directory", path)
	}
	return found
}

// upload takes a file's name as a pattern, and sends a symbolic link without its target.
func (e *Engine) upload(path string) file {
	info, err := os.Lstat(path)
	if err != nil {
		return file{err: err}
	}
	if info.IsDir() {
		return file{content: path}
	}
	if matches, _ := filepath.Match(info.Name(), info.Name()); !matches || strings.HasPrefix(info.Name(), "!") || info.Mode()&fs.ModeSymlink != 0 {
		return file{err: fmt.Errorf("%s: no such file or directory", info.Name())}
	}
	return file{content: path, writable: info.Mode()&0o002 != 0}
}

func (e *Engine) store(f file) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	id := rand.Text()
	e.files[id] = f
	return id
}

func (e *Engine) load(id string) file {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.files[id]
}
