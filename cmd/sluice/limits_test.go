package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/report"
)

// packChart returns the archive of a chart that has a Chart.yaml and these files.
func packChart(s *scratch, name string, files map[string]string) string {
	var packed bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	s.Check(err)
	archive := tar.NewWriter(zipped)
	files["Chart.yaml"] = "{apiVersion: v2, version: 1.0.0, name: " + name + "}"
	for file, content := range files {
		s.Check(archive.WriteHeader(&tar.Header{Name: name + "/" + file, Size: int64(len(content)), Mode: 0o644}))
		_, err := io.WriteString(archive, content)
		s.Check(err)
	}
	s.Check(archive.Close())
	s.Check(zipped.Close())
	return packed.String()
}

// Each element of one fleet breaks one limit of docs/limits.md. It alone is held, and the finding names the limit and the file.
func TestInputLimits(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	s := newScratch(t)
	const object = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"
	aliases := func(megabytes int) string {
		return "a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", megabytes*16) + "]\n"
	}
	nested := func(levels int) string {
		return "deep: " + strings.Repeat("[", levels) + "1" + strings.Repeat("]", levels) + "\n"
	}
	filler := func(name string, megabytes int) string {
		files := map[string]string{}
		for i := range megabytes {
			files[fmt.Sprint("filler", i)] = strings.Repeat("0", 1<<20)
		}
		return packChart(s, name, files)
	}
	nestedArchives := packChart(s, "inner", map[string]string{})
	for range 17 {
		nestedArchives = packChart(s, "inner", map[string]string{"charts/inner.tgz": nestedArchives})
	}
	cases := []struct{ element, file, content, want string }{
		{"fits", "templates/a.yaml", object + nested(255) + aliases(1), ""},
		{"chart-file", "big.txt", strings.Repeat("x", 5<<20+1), "limit of 5 MiB"},
		{"archive", "charts/big.tgz", filler("big", 101), "larger than the maximum"},
		{"archives", "charts/outer.tgz", packChart(s, "outer", map[string]string{"charts/a.tgz": filler("a", 51), "charts/b.tgz": filler("b", 51)}), "limit of 100 MiB"},
		{"nested", "charts/inner.tgz", nestedArchives, "16 nested archives"},
		{"values-aliases", "values.yaml", aliases(17), "limit of 16 MiB"},
		{"lock-aliases", "Chart.lock", aliases(17), "limit of 16 MiB"},
		{"subchart-aliases", "charts/sub.tgz", packChart(s, "sub", map[string]string{"values.yaml": aliases(17)}), "limit of 16 MiB"},
		{"output-aliases", "templates/a.yaml", object + aliases(17), "limit of 16 MiB"},
		{"stream-aliases", "crds/a.yaml", strings.Repeat("---\n"+object+aliases(14), 5), "limit of 64 MiB"},
		{"output-size", "templates/a.yaml", object + `data: {a: {{ repeat 17000000 "x" }}}`, "limit of 16 MiB"},
		{"output-depth", "templates/a.yaml", object + nested(256), "limit of 256 levels"},
		{"parser-depth", "values.yaml", nested(10_001), "max depth of 10000"},
	}
	s.Write("fleet/one.yaml", "revision: main\n")
	for _, c := range cases {
		s.Write("stack/"+c.element+"/Chart.yaml", "{apiVersion: v2, version: 1.0.0, name: "+c.element+"}")
		s.Write("stack/"+c.element+"/"+c.file, c.content)
	}
	s.Exec("git", "init", "--quiet", "--initial-branch=main")
	result := s.Report("render", "--out", t.TempDir())
	for _, c := range cases {
		var found []report.Finding
		for _, f := range result.Findings {
			if slices.Contains(f.Applications, c.element+"-one") {
				found = append(found, f)
			}
		}
		isNamed := len(found) == 1 && strings.Contains(found[0].Message, c.want) && strings.HasPrefix(found[0].File, "stack/"+c.element)
		if c.want == "" && len(found) > 0 || c.want != "" && !isNamed {
			t.Errorf("%s: want %q, got %+v", c.element, c.want, found)
		}
	}
	if held := len(result.Held()); held != len(cases)-1 {
		t.Errorf("%d are held", held)
	}
}

func TestLayerLimits(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	s := newScratch(t)
	wanted := map[string]string{"deep": "limit of 256 levels", "large": "limit of 16 MiB", "huge": "limit of 100 MiB"}
	s.Write("stack/app/Chart.yaml", "{apiVersion: v2, version: 1.0.0, name: app}")
	s.Write("values/clusters/deep.yaml", strings.Repeat("{a: ", 257)+"1"+strings.Repeat("}", 257))
	s.Write("values/clusters/large.yaml", "a: "+strings.Repeat("b", 16<<20))
	s.Write("values/clusters/huge.yaml", "")
	s.Check(os.Truncate(s.Path("values/clusters/huge.yaml"), 100<<20+1))
	for cluster := range wanted {
		s.Write("fleet/"+cluster+".yaml", "revision: main\n")
	}
	s.Exec("git", "init", "--quiet", "--initial-branch=main")
	findings := s.Report("check").Findings
	for cluster, want := range wanted {
		if !slices.ContainsFunc(findings, func(f report.Finding) bool {
			return f.File == "values/clusters/"+cluster+".yaml" && strings.Contains(f.Message, want)
		}) {
			t.Errorf("%s: want %q, got %+v", cluster, want, findings)
		}
	}
}
