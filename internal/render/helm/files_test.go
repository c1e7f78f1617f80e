package helm

import "testing"

func TestWhichFilesATemplateMayRead(t *testing.T) {
	const loop = `{{ range $path, $_ := .Files.Glob "conf/*" }}{{ $.Files.Get $path }}{{ end }}`
	for template, mayRead := range map[string]bool{
		`{{ .Files.Get "files/a.csv" }}`:                    true,
		`{{ "}}" | cat (.Files.Get "files/a.csv") }}`:       true,
		`{{ (.Files.Glob "files/*").AsConfig }}`:            true,
		`{{ (.Files.Glob "**.{csv,txt}").AsConfig }}`:       true,
		`{{ .Files.Get (printf "files/%s" .Values.name) }}`: true,
		`{{ .Files.Get .Values.name }}`:                     true,
		`{{ "files/a.csv" | .Files.Get }}`:                  true,
		"{{ .Files.Get `files/a.csv` }}":                    true,
		`{{ $files := .Files }}`:                            true,
		`{{ index . "Files" }}`:                             true,
		loop + `{{ $path := "x" }}{{ $.Files.Get $path }}`:  true,
		loop:                             false,
		`{{ .Files.Get "files/b.csv" }}`: false,
		`{{ .Files.Glob "*.csv" }}`:      false,
		`{{ .Files.Lines (printf "conf/%s" .Values.name) }}`: false,
		`{{ .Values.extraFiles }} # see .Files`:              false,
	} {
		if got, _ := findFileUses(template).of("files/a.csv"); got != mayRead {
			t.Errorf("%s: got %v", template, got)
		}
	}
}
