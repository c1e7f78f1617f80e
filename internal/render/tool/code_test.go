package tool

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/source"
)

func TestCodeIncludesAnExecutableWithTheNameOfData(t *testing.T) {
	inputs, err := Select(source.InMemory(map[string][]byte{"hooks/a.yaml": nil}), []string{"."})
	if err != nil {
		t.Fatal(err)
	}
	inputs.Files[0].Executable = true
	for loop, want := range map[string]int{`do "$f"; done`: 1, `do cat "$f"; done`: 0} {
		if got := (&Tool{Command: []string{"sh", "-c", "for f in hooks/*; " + loop}}).code(inputs, ".", nil); len(got) != want {
			t.Errorf("%s: the code is %v, want %d files", loop, got, want)
		}
	}
}

func TestCode(t *testing.T) {
	files := map[string][]byte{}
	for name, text := range map[string]string{
		"app/values.yaml": "", "app/VERSION": "1", "app/generate.sh": "", "app/notes.txt": "",
		"hack/publish.sh": "", "hooks/a.sh": "", "hooks/a.yaml": "",
		"gen.sh":           "#!/bin/sh\n# See hack/publish.sh\n. \"$(dirname \"$0\")/lib/settings.env\"\ncat app/values.yaml app/VERSION \"$1\"\n",
		"lib/settings.env": "", "lib/unused.yaml": "",
		"tools/run": "#!/usr/bin/env python3\n", "tools/helper.sh": "", "json.py": "",
		"ci/build.sh": "cat app/values.yaml\n", "ci/all.sh": "ls \"${0%/*}\"\n", "ci/release.sh": "",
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
		{tool: Tool{Command: shell(`for f in hooks/*; do sh "$f"; done`)}, want: "hooks/a.sh hooks/a.yaml"},
		{tool: Tool{Command: shell(`for f in hooks/*; do "./$f"; done`)}, want: "hooks/a.sh"},
		{tool: Tool{Command: shell(`for f in app/*.yaml; do cat "$f"; echo "$(date) $f"; done`)}},
		{tool: Tool{Command: shell(`for f in hooks/*.sh; do sh "$f"; done; for f in app/*.yaml; do cat "$f"; done`)}, want: "hooks/a.sh"},
		{tool: Tool{Command: shell(`f=app/values.yaml; eval "helm template . -f $f"`)}},
		{tool: Tool{Command: shell(`a=filter; b=$a; . "${b}"`)}, want: "filter"},
		{tool: Tool{Command: shell(`sh "$STEP" "$DATA"`), env: map[string]string{"STEP": "filter", "DATA": "app/VERSION"}}, want: "filter"},
		{tool: Tool{Command: shell("f=filter\ncat $f | sh")}, want: "filter"},
		{tool: Tool{Command: shell(`ENV=app/values.yaml; cat $ENV`)}},
		{tool: Tool{Command: []string{"ci/build.sh"}}, want: "ci/build.sh"},
		{tool: Tool{Command: []string{"ci/all.sh"}}, want: "ci/all.sh ci/build.sh ci/release.sh"},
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
