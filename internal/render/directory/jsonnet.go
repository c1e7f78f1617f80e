package directory

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-jsonnet"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
)

const ruleJsonnet = "jsonnet-error"

// evaluate runs a Jsonnet file, which must return an object or a list of objects.
func evaluate(file File, dir string, settings application.Jsonnet, round *filerequest.Round) (documents []*manifest.Document, err error) {
	if err := yamlfile.CheckText(file.Path, round.Files[file.ID]); err != nil {
		return nil, err
	}
	folders := append([]string{dir}, settings.Libs...)
	slices.Reverse(folders) // The last library wins.
	imports := &importer{round: round, folders: folders, main: file, contents: map[string]jsonnet.Contents{}}
	vm := jsonnet.MakeVM()
	vm.Importer(imports)
	vm.SetTraceOut(io.Discard)
	defineVariables(settings.ExtVars, vm.ExtVar, vm.ExtCode)
	defineVariables(settings.TLAs, vm.TLAVar, vm.TLACode)
	output, err := vm.EvaluateFile(file.Path)
	if err != nil {
		return nil, imports.withoutSecrets(imports.toFinding(err), settings)
	}
	var objects []json.RawMessage
	if json.Unmarshal([]byte(output), &objects) != nil {
		objects = []json.RawMessage{[]byte(output)}
	}
	for _, object := range objects {
		// An "if" with no "else" leaves a null, which Argo CD skips.
		if string(object) == "null" {
			continue
		}
		more, err := parseJSON(file.Path, object)
		if err != nil {
			return nil, finding.From(err, ruleSyntax).Fix("Make the file return an object with a kind, or a list of such objects. If it is a library, rename it to end in .libsonnet.")
		}
		documents = append(documents, more...)
	}
	return documents, nil
}

func defineVariables(variables []application.JsonnetVar, asText, asCode func(name, value string)) {
	for _, v := range variables {
		if v.Code {
			asCode(v.Name, v.Value)
		} else {
			asText(v.Name, v.Value)
		}
	}
}

// importer resolves an import in the importing file's folder first, and then in folders.
type importer struct {
	round    *filerequest.Round
	folders  []string
	main     File
	contents map[string]jsonnet.Contents
}

func (i *importer) Import(from, name string) (jsonnet.Contents, string, error) {
	if from == "" && name == i.main.Path {
		return i.read(i.main), name, nil
	}
	candidates := i.candidates(from, name)
	if len(candidates) == 0 {
		return jsonnet.Contents{}, "", fmt.Errorf("the import %q leads outside the repository", name)
	}
	for _, candidate := range candidates {
		switch response, known := i.round.Lookup(filerequest.Request{Path: candidate}); {
		case !known:
			i.prefetchImports(from, name)
			return jsonnet.Contents{}, "", errors.New("the file has not been fetched yet")
		case response.Unreadable != "":
			return jsonnet.Contents{}, "", errors.New(response.Unreadable)
		case response.IsDir:
			return jsonnet.Contents{}, "", fmt.Errorf("the import %q is a folder", name)
		case !response.Absent:
			return i.read(File{candidate, response.ID}), candidate, nil
		}
	}
	return jsonnet.Contents{}, "", fmt.Errorf("the import %q was not found beside the file, in the source's path or in its libs", name)
}

func (i *importer) candidates(from, name string) (paths []string) {
	for _, folder := range append([]string{path.Dir(from)}, i.folders...) {
		if candidate := path.Join(folder, name); fs.ValidPath(candidate) && !path.IsAbs(name) {
			paths = append(paths, candidate)
		}
	}
	return paths
}

func (i *importer) read(file File) jsonnet.Contents {
	// go-jsonnet requires the same Contents value each time a path is imported.
	if _, ok := i.contents[file.Path]; !ok {
		i.contents[file.Path] = jsonnet.MakeContentsRaw(i.round.Files[file.ID])
	}
	return i.contents[file.Path]
}

var importPattern = regexp.MustCompile(`\bimport(?:str|bin)?\s*['"]([^'"\\\n]+)['"]`)

// prefetchImports requests every file that from appears to import. Evaluation stops at the first missing file,
// so each import would otherwise cost one more call to the worker.
func (i *importer) prefetchImports(from, name string) {
	names := []string{name}
	if contents, ok := i.contents[from]; ok {
		for _, match := range importPattern.FindAllSubmatch(contents.Data(), -1) {
			names = append(names, string(match[1]))
		}
	}
	for _, name := range names {
		for _, candidate := range i.candidates(from, name) {
			i.round.Lookup(filerequest.Request{Path: candidate})
		}
	}
}

var positionPattern = regexp.MustCompile(`(?m)(?:^|: |\t)([^\s:][^\t\n:]*):\(?(\d+):[\d():-]+ ?`)

// toFinding keeps the first line of a Jsonnet error, and points at the innermost file in its stack trace.
func (i *importer) toFinding(err error) error {
	first, _, _ := strings.Cut(err.Error(), "\n")
	f := finding.Errorf(ruleJsonnet, "%s", strings.TrimPrefix(first, "RUNTIME ERROR: ")).At(i.main.Path, 0).
		Fix("Correct the file, or the source's extVars and tlas.")
	for _, match := range positionPattern.FindAllStringSubmatch(err.Error(), -1) {
		if _, isFile := i.contents[match[1]]; isFile {
			if unreadable := yamlfile.CheckText(match[1], i.contents[match[1]].Data()); unreadable != nil {
				return unreadable
			}
			line, _ := strconv.Atoi(match[2])
			f.Message = strings.TrimPrefix(f.Message, match[0])
			return f.At(match[1], line)
		}
	}
	return f
}

// withoutSecrets masks the secrets of the files and variables in an error, which may quote any value or token.
func (i *importer) withoutSecrets(err error, settings application.Jsonnet) error {
	f := finding.From(err, ruleJsonnet)
	if f.Rule != ruleJsonnet || len(i.round.Pending) > 0 {
		return f
	}
	var secrets []string
	for _, v := range slices.Concat(settings.ExtVars, settings.TLAs) {
		if secrets = append(secrets, secret.InValues(map[string]any{v.Name: v.Value})...); v.Code && redact.IsSecretKey(v.Name) {
			f.Message = secret.HideWords(f.Message, v.Value)
		}
	}
	for name, contents := range i.contents {
		secrets = append(secrets, secret.InFile(name, contents.Data())...)
	}
	f.Message = secret.Hide(yamlfile.WithoutValues(f.Message), secrets)
	if contents, isFile := i.contents[f.File]; isFile {
		text := contents.String()
		for _, span := range secret.SpansInFile(f.File, text) {
			if 1+strings.Count(text[:span.Start], "\n") == f.Line {
				f.Message = secret.HideWords(f.Message, text[span.Start:span.End])
			}
		}
	}
	return f
}
