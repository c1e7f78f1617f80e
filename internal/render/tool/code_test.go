package tool

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/source"
)

func TestCode(t *testing.T) {
	files := map[string][]byte{}
	for name, text := range map[string]string{
		"app/values.yaml": "", "app/VERSION": "1", "app/generate.sh": "", "app/notes.txt": "",
		"hack/release.sh": "", "hooks/a.sh": "", "hooks/a.yaml": "",
		"gen.sh":           "#!/bin/sh\n# See hack/release.sh\n. \"$(dirname \"$0\")/lib/settings.env\"\ncat app/values.yaml app/VERSION \"$1\"\n",
		"lib/settings.env": "", "lib/unused.yaml": "",
		"tools/run": "#!/usr/bin/env python3\n", "tools/helper.sh": "", "json.py": "",
		"Makefile": "all:\n\tsh app/notes.txt\n", "filter": "",
	} {
		files[name] = []byte(text)
	}
	inputs, err := Select(source.InMemory(files), []string{"."})
	if err != nil {
		t.Fatal(err)
	}
	shell := func(text string) []string { return []string{"sh", "-ec", text} }
	for _, c := range []struct {
		tool      Tool
		dir, want string
	}{
		{tool: Tool{Command: []string{"yq", ".", "app/values.yaml"}}},
		{tool: Tool{Command: shell("cat app/VERSION app/*.yaml | jq . app/notes.txt; awk '{print}' filter")}},
		{tool: Tool{Command: []string{"./generate.sh"}}, dir: "app", want: "app/generate.sh"},
		{tool: Tool{Command: []string{"cat"}, Init: []string{"../hooks/a.sh"}}, dir: "app", want: "hooks/a.sh"},
		{tool: Tool{Command: []string{"bash", "-euo", "pipefail", "filter", "app/values.yaml"}}, want: "filter"},
		{tool: Tool{Command: []string{"sh", "gen.sh"}}, want: "gen.sh lib/settings.env"},
		{tool: Tool{Command: shell(`for f in hooks/*; do sh "$f"; done`)}, want: "hooks/a.sh"},
		{tool: Tool{Command: shell(`sh "hooks/${NAME}.sh"`)}, want: "hooks/a.sh"},
		{tool: Tool{Command: []string{"run-parts", "hooks"}}, want: "hooks/a.sh"},
		{tool: Tool{Command: shell("cat filter | sh")}, want: "filter"},
		{tool: Tool{Command: shell(`eval "$(cat filter)"`)}, want: "filter"},
		{tool: Tool{Command: shell("awk -f filter app/values.yaml")}, want: "filter"},
		{tool: Tool{Command: []string{"bash", "-c", "true"}, env: map[string]string{"BASH_ENV": "./filter"}}, want: "filter"},
		{tool: Tool{Command: []string{"python3.12", "-m", "json.tool", "app/values.yaml"}}, want: "json.py"},
		{tool: Tool{Command: []string{"tools/run"}}, want: "json.py tools/helper.sh tools/run"},
		{tool: Tool{Command: []string{"make"}}, want: "Makefile app/generate.sh app/notes.txt"},
	} {
		var got []string
		for _, file := range c.tool.code(inputs, c.dir, nil) {
			got = append(got, file.Path)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q: the code is %q, want %q", c.tool.Command, got, c.want)
		}
	}
}
