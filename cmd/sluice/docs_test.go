package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

// projectFiles returns the text of each file whose name ends in suffix, leaving out tests and their data.
func projectFiles(t *testing.T, suffix string) map[string]string {
	root, files := os.DirFS("../.."), map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git" || strings.HasPrefix(name, "sluice-demo")) {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(name, suffix) && !strings.HasSuffix(name, "_test.go") {
			var text []byte
			text, err = fs.ReadFile(root, name)
			files[name] = string(text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestEveryRuleIsDocumented(t *testing.T) {
	var manual string
	for _, page := range projectFiles(t, ".md") {
		manual += page
	}
	rule := regexp.MustCompile(`(?:finding\.(?:Errorf|Warningf)\(|\b[rR]ule[A-Z]\w* += )"([a-z-]+)"`)
	seen := 0
	for name, code := range projectFiles(t, ".go") {
		for _, match := range rule.FindAllStringSubmatch(code, -1) {
			if seen++; !strings.Contains(manual, "### `"+match[1]+"`") {
				t.Errorf("%s: the rule %s has no entry in docs/", name, match[1])
			}
		}
	}
	if seen < 50 {
		t.Errorf("found only %d rules", seen)
	}
}

func TestLinksAreNotBroken(t *testing.T) {
	pages := projectFiles(t, ".md")
	link, punctuation := regexp.MustCompile(`\]\(([\w./-]*\.md)?(?:#([\w-]+))?\)`), regexp.MustCompile(`[^\w\s#-]`)
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target, found := page, true
			if match[1] != "" {
				target, found = pages[path.Join(path.Dir(name), match[1])]
			}
			headings := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(target), ""), " ", "-")
			if !found || match[2] != "" && !strings.Contains(headings, "#-"+match[2]+"\n") {
				t.Errorf("%s: broken link %s", name, match[0])
			}
		}
	}
}

func TestEveryCommandHasAnExampleAndIsDocumented(t *testing.T) {
	manual := projectFiles(t, ".md")["docs/commands.md"]
	for commands := rootCommand(&flags{}).Commands(); len(commands) > 0; commands = commands[1:] {
		cmd := commands[0]
		if cmd.Hidden {
			continue
		}
		commands = append(commands, cmd.Commands()...)
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s --help has no example", cmd.CommandPath())
		}
		if !cmd.Parent().HasParent() && !strings.Contains(manual, "`"+cmd.CommandPath()) {
			t.Errorf("docs/commands.md leaves out %s", cmd.CommandPath())
		}
	}
}
