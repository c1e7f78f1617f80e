package helm

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Helm loads every file of a chart, but uses the icon or another environment's values only if a template asks .Files for them. So such a
// file is fetched from Git LFS, or rejected as encrypted, only if a template may ask. The engine has no hook in .Files, so the templates'
// text decides, and any use that it doesn't make plain counts as reading every file.

var (
	// subchartFolders matches the part of a file's name that leads to the chart that it belongs to.
	subchartFolders = regexp.MustCompile(`^(charts/[^_./][^/]*/)*`)
	// usedByHelm matches the files that Helm reads whatever the templates do.
	usedByHelm = regexp.MustCompile(subchartFolders.String() +
		`(Chart\.(yaml|lock)|requirements\.(yaml|lock)|values\.(yaml|schema\.json)|templates/.*|crds/.*\.(?i:yaml|yml|json)|charts/[^_./][^/]*\.tgz)$`)
)

// readChartFile reads a file that Helm uses. It leaves any other as git stores it, for resolveFiles.
func readChartFile(reader *source.Reader, name, inChart string) (source.Content, error) {
	if usedByHelm.MatchString(inChart) {
		return reader.ReadFile(name)
	}
	return reader.ReadStored(name)
}

func isOpaque(data []byte) bool { return source.IsPointer(data) || source.Encryption(data) != "" }

// unreadFile is a file that is in a bundle as its pointer or its ciphertext, because no template reads it.
type unreadFile struct {
	// Name is the name that .Files has it under. Path is its path in the repository.
	Name, Path string
}

// resolveFiles gives each pointer that a template may read its content, and fails if a template may read ciphertext by mistake.
func (b *builder) resolveFiles() error {
	var texts []*loader.BufferedFile
	for _, file := range b.Files {
		if !isOpaque(file.Data) {
			continue
		}
		name := b.inRepository(file.Name)
		if usedByHelm.MatchString(file.Name) {
			return yamlfile.CheckText(name, file.Data)
		}
		if texts == nil {
			texts = textsUsingFiles(b.Files, "", 0)
		}
		chart := subchartFolders.FindString(file.Name)
		inChart := strings.TrimPrefix(file.Name, chart)
		isRead, isParsed := usesOf(texts, chart).of(inChart)
		if !isRead && source.IsPointer(file.Data) {
			b.Unread = append(b.Unread, unreadFile{inChart, name})
			continue
		}
		content, err := b.reader.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			// The chart was downloaded, so there is nowhere to fetch from.
			content.Data, err, isParsed = file.Data, nil, isParsed || source.IsPointer(file.Data)
		}
		switch {
		case err != nil && !isRead:
			b.Unread = append(b.Unread, unreadFile{inChart, name})
		case err != nil:
			f := finding.From(err, source.RuleUnreadable)
			return f.Fix("%s If no template reads the file, list it in .helmignore.", f.Remedy)
		case isParsed && isOpaque(content.Data):
			return yamlfile.CheckText(name, content.Data)
		default:
			file.Data = bytes.TrimPrefix(content.Data, []byte("\ufeff"))
		}
	}
	return nil
}

// textsUsingFiles lists the files that mention .Files, with those in archives. Any of them may be run by tpl, except documentation.
func textsUsingFiles(files []*loader.BufferedFile, within string, depth int) []*loader.BufferedFile {
	texts := []*loader.BufferedFile{}
	for _, file := range files {
		isDocs := !usedByHelm.MatchString(file.Name) && strings.HasPrefix(strings.ToUpper(path.Base(file.Name)), "README")
		if packedChart.MatchString(file.Name) && depth < maxArchiveDepth {
			inner, _ := unpack(file.Data) // Helm's loader reports an unreadable archive.
			texts = append(texts, textsUsingFiles(inner, within+file.Name+"/", depth+1)...)
		} else if !isDocs && bytes.Contains(file.Data, []byte("Files")) {
			texts = append(texts, &loader.BufferedFile{Name: within + file.Name, Data: file.Data})
		}
	}
	return texts
}

// usesOf returns the uses of one chart's files. Another chart gets at them in a named template, or as its parent.
func usesOf(texts []*loader.BufferedFile, chart string) (uses fileUses) {
	for _, text := range texts {
		isOwnOrParents := strings.HasPrefix(chart, subchartFolders.FindString(text.Name))
		if isOwnOrParents || definesTemplate.Match(text.Data) {
			uses = append(uses, findFileUses(string(text.Data))...)
		}
	}
	return uses
}

// fileUse is one use of .Files.
type fileUse struct {
	matches func(name string) bool
	// isParsed is true if the content goes straight to fromYaml or fromJson, which hide their errors.
	isParsed bool
}

type fileUses []fileUse

func (uses fileUses) of(name string) (isRead, isParsed bool) {
	for _, use := range uses {
		if use.matches(name) {
			isRead, isParsed = true, isParsed || use.isParsed
		}
	}
	return isRead, isParsed
}

var (
	definesTemplate = regexp.MustCompile(`\{\{-?\s*(define|block)\b`)
	filesAction     = regexp.MustCompile(`(?s)\{\{(?:"(?:[^"\\\n]|\\.)*"|.)*?\}\}`)
	// filesCall captures the method, then printf if it builds the name, and then a literal or a variable.
	filesCall = regexp.MustCompile(`(?:\.Files\b|(?:index|get) \S+ "Files")(?:\.(Get|GetBytes|Lines|Glob)\s+(\(\s*printf\s+)?(?:"([^"\\]*)"|(\$\w+)[\s)|}]))?`)
	globLoop  = regexp.MustCompile(`range\s+(\$\w+)\s*,\s*\$\w*\s*:=\s*\(?\s*[\w$.]*\.Files\.Glob\b`)
)

// findFileUses lists the uses of .Files in a template's text.
func findFileUses(text string) (uses fileUses) {
	// The variable of a loop over a glob names only the files that the glob has counted, if nothing else assigns to it.
	loops := map[string]int{}
	for _, loop := range globLoop.FindAllStringSubmatch(text, -1) {
		loops[loop[1]]++
	}
	isLoopVariable := func(name string) bool {
		return loops[name] > 0 && loops[name] == len(regexp.MustCompile(regexp.QuoteMeta(name)+`\s*(,\s*\$\w*\s*)?:?=`).FindAllString(text, -1))
	}
	for _, action := range filesAction.FindAllString(text, -1) {
		for _, call := range filesCall.FindAllStringSubmatch(action, -1) {
			method, isFormat, literal, variable := call[1], call[2] != "", call[3], call[4]
			use := fileUse{matches: func(string) bool { return true }}
			pattern, err := glob.Compile(literal, '/')
			switch {
			case !isFormat && isLoopVariable(variable):
				continue
			case literal == "":
			case isFormat:
				prefix := literal[:strings.IndexAny(literal+"%", `%*?[{`)]
				use.matches = func(name string) bool { return strings.HasPrefix(name, prefix) }
			case method != "Glob":
				use = fileUse{func(name string) bool { return name == literal }, strings.Contains(action, "fromYaml") || strings.Contains(action, "fromJson")}
			case err == nil:
				use.matches = pattern.Match
			}
			uses = append(uses, use)
		}
	}
	return uses
}

// checkUnread fails if a template in the values, which tpl may run, reads one of the files that the chart was packed without.
func checkUnread(unread []unreadFile, value any) error {
	if len(unread) == 0 {
		return nil
	}
	var inner []any
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			inner = append(inner, item)
		}
	case []any:
		inner = value
	case string:
		uses := findFileUses(value)
		if i := slices.IndexFunc(unread, func(file unreadFile) bool { isRead, _ := uses.of(file.Name); return isRead }); i >= 0 {
			return finding.Errorf(source.RuleUnreadable, "a template in the values may read %s, which is encrypted or stored in Git LFS", unread[i].Path).At(unread[i].Path, 0).
				Fix(`Sluice fetches only the files that the chart itself names, so add {{/* .Files.Get %q */}} to a template. If nothing reads it, list it in .helmignore.`, unread[i].Name)
		}
	}
	for _, item := range inner {
		if err := checkUnread(unread, item); err != nil {
			return err
		}
	}
	return nil
}
