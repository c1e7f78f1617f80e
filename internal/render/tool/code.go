package tool

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// This file tells a tool's code from its data, among the files that it receives. A pull request may change only the data.
// What a program loads can't be known without running it, so this goes by names. docs/threat-model.md states the limits.

// language describes an interpreter.
type language struct {
	programs string
	// imports are the files that it may load without being given their names.
	imports string
	// inline are the options after which the program is not a file. script, if set, is the only option after which it is one.
	inline, script string
}

const shells = "sh bash dash ash ksh zsh fish"

// languages lists each field's items with spaces between them. An item that starts with a dot also matches as an extension.
func languages() []language {
	return []language{
		{programs: shells, inline: "c"},
		{programs: "source ."},
		{programs: "python pypy uv pipenv poetry", imports: ".py .pyc .pth .so pyproject.toml requirements.txt uv.lock Pipfile", inline: "cm"},
		{programs: "node nodejs deno bun tsx ts-node npm npx yarn pnpm", imports: ".js .mjs .cjs .ts .mts .cts .node package.json package-lock.json .npmrc", inline: "ep"},
		{programs: "ruby bundle rake", imports: ".rb Gemfile Rakefile", inline: "e"},
		{programs: "perl", imports: ".pl .pm", inline: "eE"},
		{programs: "php", imports: ".php", inline: "r"},
		{programs: "lua luajit", imports: ".lua", inline: "e"},
		{programs: "pwsh powershell", imports: ".ps1 .psm1"},
		{programs: "go", imports: ".go .c .h .s go.mod go.work", script: "run"},
		{programs: "java", imports: ".java .class .jar", script: "-jar"},
		{programs: "make gmake", imports: ".mk Makefile makefile GNUmakefile", script: "-f"},
		{programs: "just", imports: ".just justfile Justfile", script: "-f"},
		{programs: "task", imports: "Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml", script: "-t"},
		{programs: "awk gawk mawk sed", script: "-f"},
	}
}

const (
	// scriptFiles are programs whatever their mode. dataFiles are not, even if someone has committed them as executable.
	scriptFiles = ".sh .bash .zsh .ksh .fish .py .js .mjs .cjs .ts .rb .pl .php .lua .ps1 .bat .cmd .awk .sed .mk .so .dylib .dll .exe .jar Makefile"
	dataFiles   = ".yaml .yml .json .toml .txt .md .csv .tpl .cue .jsonnet .libsonnet .rego"
)

func isOneOf(list, name string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == path.Base(name) || item == path.Ext(name) {
			return true
		}
	}
	return false
}

var (
	commandSeparator = regexp.MustCompile("[;|&()`]|\\$\\(")
	wordSeparator    = regexp.MustCompile(`[\s<>=:,\[\]{}]+`)
	bracedVariable   = regexp.MustCompile(`\$\{(\w*)[^}]*\}`)
	shellVariable    = regexp.MustCompile(`\$[\w@*]*`)
	assignment       = regexp.MustCompile(`(\w+)=(\S+)`)
	forLoop          = regexp.MustCompile(`\bfor\s+(\w+)\s+in\s(.*)`)
	ownPath          = regexp.MustCompile(`\$\{?0|BASH_SOURCE`)
)

// use is what a command does with the files that a word names. Each makes code of more files than the one before.
type use int

const (
	// mentioned files are code if they look like programs.
	mentioned use = iota
	// executed files are also code if they are executable, whatever their names.
	executed
	// interpreted files are all code.
	interpreted
)

type lookup struct {
	word string
	use  use
}

// codeSearch follows a command into the scripts that it names, and those into the scripts that they name.
type codeSearch struct {
	files []File
	read  func(File) []byte
	found map[string]bool
	// seen has the words that have been looked up, and the imports of the languages that have been met.
	seen map[lookup]bool
	// values are the words that each variable is set to, and runs says how the variable is used, in any script.
	values map[string][]string
	runs   map[string]use
}

// code returns the inputs that t may run or load as code, if it starts in dir.
func (t *Tool) code(inputs Inputs, dir string, containerEnv map[string]string) []File {
	s := &codeSearch{files: inputs.Files, found: map[string]bool{}, seen: map[lookup]bool{}, values: map[string][]string{}}
	s.runs = map[string]use{"BASH_ENV": interpreted}
	s.read = func(file File) []byte {
		content, _ := inputs.tree.Blob(file.ID) // The tool doesn't run if an input can't be read.
		return content
	}
	for _, name := range Scripts(dir, t.Init, t.Command) {
		s.addIf(func(file File) bool { return file.Path == name })
	}
	for _, command := range [][]string{t.Init, t.Command} {
		s.scanCommand(command)
		for _, argument := range command {
			s.scanText(argument)
		}
	}
	for _, env := range []map[string]string{t.env, containerEnv} {
		for _, name := range slices.Sorted(maps.Keys(env)) {
			s.scanText(env[name])
			s.assign(name, env[name])
		}
	}
	return slices.DeleteFunc(slices.Clone(inputs.Files), func(file File) bool { return !s.found[file.Path] })
}

// addIf takes the files that match as code, and reads them for more.
func (s *codeSearch) addIf(matches func(File) bool) {
	for _, file := range s.files {
		if s.found[file.Path] || !matches(file) {
			continue
		}
		s.found[file.Path] = true
		for _, l := range languages() {
			if isOneOf(l.imports, file.Path) {
				s.addImports(l)
			}
		}
		content := s.read(file)
		// A program finds its helpers in ways that no search can follow, but they are nearly always beside it.
		// A shell script knows where that is only if it reads its own path.
		if folder := path.Dir(file.Path); folder != "." && (!isOneOf(".sh .bash", file.Path) || ownPath.Match(content)) {
			s.lookUp(folder, mentioned)
		}
		if !bytes.Contains(content, []byte{0}) {
			s.scanText(string(content))
		}
	}
}

func (s *codeSearch) addImports(l language) {
	if key := (lookup{word: l.imports}); l.imports != "" && !s.seen[key] {
		s.seen[key] = true
		s.addIf(func(file File) bool { return isOneOf(l.imports, file.Path) })
	}
}

// scanText reads text as shell commands. That also finds the quoted file names of other languages.
func (s *codeSearch) scanText(text string) {
	loops := map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#!") {
			continue
		}
		line = bracedVariable.ReplaceAllString(strings.NewReplacer(`"`, "", "'", "").Replace(withoutFolderLookups(line)), "$$$1")
		var all []string
		lineUse := mentioned
		for i, command := range commandSeparator.Split(line, -1) {
			command = s.scanVariables(command, loops)
			words := slices.DeleteFunc(wordSeparator.Split(command, -1), func(word string) bool { return word == "" })
			s.scanCommand(words)
			// After eval $(…) or "| sh", any file on the line may be the program.
			if slices.Contains(words, "eval") && strings.ContainsAny(line, "(`") || i > 0 && len(words) > 0 && isOneOf(shells, words[0]) && operand(words[1:], language{}) == "" {
				lineUse = interpreted
			}
			if first := slices.IndexFunc(words, func(word string) bool { return !isOneOf("if then else do exec", word) }); first >= 0 && strings.Contains(words[first], "$") {
				s.lookUp(words[first], executed)
			}
			all = append(all, words...)
		}
		for _, word := range all {
			s.lookUp(word, lineUse)
		}
	}
}

var folderLookup = regexp.MustCompile("(?:\\$\\([^()]*\\)|`[^`]*`)\"?/")

// withoutFolderLookups turns $(dirname "$0")/lib into $DIR/lib, so that it stays one word.
func withoutFolderLookups(line string) string { return folderLookup.ReplaceAllString(line, "$$DIR/") }

// scanCommand looks for interpreters among the words of one command. One may follow a wrapper, such as env, exec or xargs.
func (s *codeSearch) scanCommand(words []string) {
	for i, word := range words {
		if word == "." && i > 0 && !isOneOf("then do else", words[i-1]) {
			continue
		}
		if word != "." {
			word = strings.TrimRight(path.Base(word), "0123456789.")
		}
		for _, l := range languages() {
			if slices.Contains(strings.Fields(l.programs), word) {
				s.addImports(l)
				s.lookUp(operand(words[i+1:], l), interpreted)
			}
		}
	}
}

// operand returns the argument that names an interpreter's program, or "".
func operand(arguments []string, l language) string {
	if l.script != "" {
		if i := slices.Index(arguments, l.script); i >= 0 && i+1 < len(arguments) {
			return arguments[i+1]
		}
		return ""
	}
	for _, argument := range arguments {
		option, isOption := strings.CutPrefix(argument, "-")
		switch {
		case !isOption && argument != "pipefail":
			return argument
		case isOption && !strings.HasPrefix(option, "-") && strings.ContainsAny(option, l.inline):
			return ""
		}
	}
	return ""
}

// scanVariables records what a command assigns. Many loops use the same name, so it returns the command with a name of its own
// for each loop's variable. loops has those names, for one script.
func (s *codeSearch) scanVariables(command string, loops map[string]string) string {
	command = shellVariable.ReplaceAllStringFunc(command, func(variable string) string { return "$" + cmp.Or(loops[variable[1:]], variable[1:]) })
	for _, match := range assignment.FindAllStringSubmatch(command, -1) {
		delete(loops, match[1])
		s.assign(match[1], match[2])
	}
	if match := forLoop.FindStringSubmatch(command); match != nil {
		name := match[1] + "_" + strconv.Itoa(len(s.values))
		loops[match[1]], s.values[name] = name, strings.Fields(match[2])
	}
	return command
}

// assign records a value of a variable. Scripts are not read in the order in which they run, so a use may come first.
func (s *codeSearch) assign(variable, word string) {
	s.values[variable] = append(s.values[variable], word)
	if u := s.runs[variable]; u > mentioned {
		s.lookUp(word, u)
	}
}

// lookUp adds the files that a word may name, in any folder, and that this use makes code.
func (s *codeSearch) lookUp(word string, u use) {
	if variable, is := strings.CutPrefix(path.Base(word), "$"); is && s.runs[variable] < u {
		s.runs[variable] = u
		for _, value := range s.values[variable] {
			s.lookUp(value, u)
		}
	}
	word = path.Clean("/" + shellVariable.ReplaceAllLiteralString(word, "$"))
	// The folder that a path starts from is unknown.
	for strings.HasPrefix(word, "/$/") {
		word = word[len("/$"):]
	}
	key := lookup{word, u}
	if strings.Trim(word, "/$") == "" || s.seen[key] {
		return
	}
	s.seen[key] = true
	pattern := "**" + strings.ReplaceAll(word, "$", "*")
	isGlob := strings.ContainsAny(word, "$*?")
	s.addIf(func(file File) bool {
		name := "/" + file.Path
		if strings.HasSuffix(name, word) || isGlob && doublestar.MatchUnvalidated(pattern, file.Path) {
			return u == interpreted || u == executed && file.Executable || s.looksLikeProgram(file)
		}
		return strings.Contains(name, word+"/") && s.looksLikeProgram(file)
	})
}

func (s *codeSearch) looksLikeProgram(file File) bool {
	if isOneOf(dataFiles, file.Path) {
		return false
	}
	return file.Executable || isOneOf(scriptFiles, file.Path) || path.Ext(file.Path) == "" && bytes.HasPrefix(s.read(file), []byte("#!"))
}
