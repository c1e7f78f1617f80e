package kustomizetree

func (g *generator) addTransformers(f *folder) {
	set := func(field string, value any) func() { return func() { f.fields[field] = value } }
	for _, option := range []func(){
		set("namePrefix", g.name("p")+"-"),
		set("nameSuffix", g.name("-s")),
		set("namespace", g.name("space")),
		set("commonLabels", fields{"team": pick(g, "a", "1", "no")}),
		set("commonAnnotations", fields{"note": pick(g, "text", "1.0", "two\nlines\n")}),
		func() {
			f.add("labels", fields{"pairs": fields{pick(g, "owner", "stage"): "b"}, "includeSelectors": g.oneIn(3), "includeTemplates": g.oneIn(2)})
		},
		func() {
			f.add("images", pick(g, fields{"name": "nginx", "newTag": "1.10"}, fields{"name": "busybox", "newName": "mirror.example/busybox"},
				fields{"name": "registry.example:5000/tool", "digest": "sha256:abcd"}, fields{"name": "ngin.", "tagSuffix": "-slim"}))
		},
		func() {
			f.add("configurations", g.put(f, "references", pick(g,
				"nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: Thing, path: spec/configRef}]}]\n",
				"labels: [{kind: Thing, path: spec/labels, create: true}]\n")))
		},
		func() {
			if o, ok := g.find(f, "Service"); ok && g.risks(1) {
				f.add("vars", fields{"name": "WHERE", "objref": fields{"apiVersion": o.apiVersion, "kind": o.kind, "name": o.name}})
			}
		},
		func() {
			g.addPlugin(f, "transformers", "LabelTransformer", fields{"labels": fields{"plugin": "yes"}, "fieldSpecs": []fields{{"path": "metadata/labels", "create": true}}})
		},
	} {
		if g.oneIn(5) {
			option()
		}
	}
	for _, add := range []func(*folder, object){g.addMergePatch, g.addJSONPatch, g.addReplacement} {
		for o, ok := g.find(f, ""); ok && g.oneIn(3); o, ok = g.find(f, "") {
			add(f, o)
		}
	}
	if o, ok := g.find(f, "Deployment"); ok && g.oneIn(4) {
		f.add("replicas", fields{"name": o.name, "count": g.IntN(4)})
	}
}

func (o object) selector() fields { return fields{"kind": o.kind, "name": o.name} }

// patch returns the fields that give a patch, inline or in a file.
func (g *generator) patch(f *folder, text string) fields {
	if g.oneIn(2) {
		return fields{"patch": text}
	}
	return fields{"path": g.put(f, "patch", text)}
}

func (g *generator) addMergePatch(f *folder, o object) {
	change := pick(g, "  labels: {patched: \"yes\"}\n", "  annotations: {plain: "+g.scalar()+"}\n", "  annotations: null\n", "  annotations: {$patch: replace, only: this}\n", "$patch: delete\n")
	if o.kind == "Deployment" && !g.oneIn(3) {
		change = pick(g, "spec: {replicas: 3}\n", "spec: {template: {spec: {containers: [{name: side, $patch: delete}]}}}\n",
			"spec: {template: {spec: {containers: [{name: main, env: [{name: B, value: "+g.scalar()+"}]}]}}}\n")
	}
	entry := g.patch(f, o.head()+change)
	if change == "$patch: delete\n" {
		g.forget(f, o)
		f.add("patches", entry)
		return
	}
	switch g.IntN(5) {
	case 0:
		for _, value := range entry {
			f.add("patchesStrategicMerge", value)
		}
	case 1:
		g.addPlugin(f, "transformers", "PatchTransformer", entry)
	case 2:
		entry["target"] = pick(g, fields{"kind": o.kind}, fields{"kind": o.kind, "name": o.name[:3] + ".*"}, fields{"labelSelector": "tier=web"})
		fallthrough
	default:
		f.add("patches", entry)
	}
}

func (g *generator) addJSONPatch(f *folder, o object) {
	field := pick(g, "patches", "patches", "patchesJson6902")
	text := pick(g,
		"- {op: add, path: /metadata/labels, value: {json: "+g.scalar()+"}}\n",
		`[{"op": "add", "path": "/metadata/annotations", "value": {"json": "patch"}}]`,
		"- {op: copy, from: /metadata/name, path: /copied}\n- {op: move, from: /copied, path: /moved}\n",
		"- {op: test, path: /kind, value: "+o.kind+"}\n")
	if g.oneIn(5) {
		text = "- {op: replace, path: /metadata/name, value: " + g.name("renamed") + "}\n"
		g.forget(f, o)
	} else if g.oneIn(4) && (field == "patches" || g.takesRisks) {
		// These show the annotations that an object has during the build.
		text = pick(g, "- {op: add, path: /metadata/annotations/added, value: text}\n", "- {op: copy, from: /metadata/annotations, path: /during}\n")
	}
	entry := g.patch(f, text)
	entry["target"] = o.selector()
	f.add(field, entry)
}

func (g *generator) addReplacement(f *folder, source object) {
	target := fields{"select": fields{"kind": "Deployment"}, "fieldPaths": []string{"spec.template.spec.containers.[name=main].env.[name=FROM].value"}, "options": fields{"create": true}}
	if config, ok := g.find(f, "ConfigMap"); ok && g.oneIn(2) {
		target = fields{"select": config.selector(), "fieldPaths": []string{pick(g, "data.url", "data.url", `data.app\.yaml.url`, `data.app\.json.url`)}}
		target["options"] = fields{"delimiter": pick(g, "/", ""), "index": g.IntN(4) - 1, "create": !g.risks(2)}
	}
	replacement := fields{"source": source.selector(), "targets": []fields{target}}
	switch g.IntN(5) {
	case 0:
		f.add("replacements", fields{"sourceValue": "literal", "targets": []fields{target}})
	case 1:
		f.add("replacements", fields{"path": g.put(f, "replacement", toYAML(pick[any](g, replacement, []fields{replacement})))})
	case 2:
		g.addPlugin(f, "transformers", "ReplacementTransformer", fields{"replacements": []fields{replacement}})
	default:
		f.add("replacements", replacement)
	}
}
