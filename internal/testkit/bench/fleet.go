//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const elements = 15

// fleet is a generated repository.
type fleet struct {
	dir      string
	clusters int
	files    map[string]string
}

func element(i int) string     { return fmt.Sprintf("element%02d", i) }
func cluster(i int) string     { return fmt.Sprintf("c%04d", i) }
func environment(i int) string { return fmt.Sprintf("environments/env%d.yaml", i%3) }
func site(i int) string        { return fmt.Sprintf("sites/site%d.yaml", i%7) }

// generate writes a fleet in which every Application has different values.
func generate(dir string, clusters int, chart func(*fleet, string)) *fleet {
	f := &fleet{dir: dir, clusters: clusters, files: map[string]string{"values.yaml": "owner: platform\n", "policies/replicas.rego": policy}}
	for i := range elements {
		chart(f, element(i))
	}
	for i := range clusters {
		f.files["fleet/"+cluster(i)+".yaml"] = fmt.Sprintf("revision: main\nvalueFiles: [%s, %s]\n", environment(i), site(i))
		f.files["values/"+environment(i)] = layer(fmt.Sprintf("{enabled: true, config: {tag: \"1.%d.0\"}}", i%3))
		f.files["values/"+site(i)] = layer(fmt.Sprintf("{config: {registry: site%d.example.com}}", i%7))
		f.files["values/clusters/"+cluster(i)+".yaml"] = clusterLayer(i, 1+i%5)
	}
	for name, content := range f.files {
		f.write(name, content)
	}
	return f
}

func (f *fleet) write(name, content string) {
	name = filepath.Join(f.dir, name)
	check(os.MkdirAll(filepath.Dir(name), 0o755))
	check(os.WriteFile(name, []byte(content), 0o644))
}

func layer(settings string) string {
	text := "stack:\n"
	for i := range elements {
		text += fmt.Sprintf("  %s: %s\n", element(i), settings)
	}
	return text
}

func clusterLayer(i, replicas int) string {
	return layer(fmt.Sprintf("{config: {replicas: %d, host: %s.example.com}}", replicas, cluster(i)))
}

// smallChart has four objects, and uses a library chart with a schema.
func smallChart(f *fleet, name string) {
	f.files["lib/Chart.yaml"] = "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n"
	f.files["lib/values.schema.json"] = librarySchema
	f.files["lib/templates/_component.tpl"] = libraryTemplates
	dir := "stack/" + name + "/"
	f.files[dir+"Chart.yaml"] = "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\ndependencies:\n  - {name: lib, alias: stack, version: 1.0.0, repository: \"file://../../lib\"}\n"
	f.files[dir+"values.yaml"] = "stack:\n  " + name + ":\n" + elementDefaults
	f.files[dir+"templates/main.yaml"] = `{{ include "lib.component" (dict "root" . "name" "main") }}`
}

// heavyChart has 25 objects, and five CRDs that total a megabyte. As in real charts, the CRDs are templates.
func heavyChart(f *fleet, name string) {
	smallChart(f, name)
	dir, random := "stack/"+name+"/templates/", rand.New(rand.NewPCG(uint64(len(f.files)), 0))
	for i := range 5 {
		f.files[fmt.Sprintf("%sworker%d.yaml", dir, i)] = fmt.Sprintf(`{{ include "lib.component" (dict "root" . "name" "worker%d") }}`, i)
		f.files[fmt.Sprintf("%scrds/kind%d.yaml", dir, i)] = crd(random, name, i)
	}
	f.files[dir+"instance.yaml"] = fmt.Sprintf(instance, name)
}

func crd(random *rand.Rand, group string, number int) string {
	words := strings.Fields("the of a name to is that when set default value must be list pod volume selector optional specifies if not empty which resource field used for this may object")
	var text strings.Builder
	fmt.Fprintf(&text, crdHead, number, group)
	const indent = "                "
	for section := 0; text.Len() < 200<<10; section++ {
		fmt.Fprintf(&text, "%ssection%d:\n%[1]s  type: object\n%[1]s  properties:\n", indent, section)
		for field := range 10 {
			fmt.Fprintf(&text, "%s    field%d:\n%[1]s      type: string\n%[1]s      description:", indent, field)
			for range 4 + random.IntN(20) {
				text.WriteString(" " + words[random.IntN(len(words))])
			}
			text.WriteString(".\n")
		}
	}
	return text.String()
}
