package modules

import (
	"fmt"
	"strings"

	"github.com/sluice-run/sluice/hcl"
)

// Summary is the first line of the description.
func (m *Module) Summary() string {
	summary, _, _ := strings.Cut(m.Description, "\n")
	return summary
}

// entry is one setting of a module block, as its reference has it.
type entry struct{ name, takes, fallback, meaning string }

const required = "required"

// entries lists the module's options, and then the settings of every module block to which it gives a meaning.
func (m *Module) entries() []entry {
	entries := optionEntries("", m.Options)
	add := func(block *hcl.Settings, name, takes, fallback, meaning string) {
		if written := oneLine(block.Text(name)); written != "" {
			fallback = written
		}
		if fallback != "" {
			entries = append(entries, entry{name, takes, fallback, meaning})
		}
	}
	application := m.Outline()
	add(application, "name", "string", "the block's label", "The name of the Application, and of its release.")
	add(application, "namespace", "string", "the name", "Where it is installed.")
	add(application, "in_bootstrap", "bool", "false", "Whether the bootstrap has it.")
	for _, kind := range []string{"helm", "kustomize", "directory"} {
		if sources := application.Blocks(kind); len(sources) > 0 {
			add(sources[0], "repository", "string", "", "Where it comes from. Set it for a mirror.")
			add(sources[0], "chart", "string", "", "The chart's name there.")
			add(sources[0], "version", "string", "", "The version or revision.")
			if kind == "helm" {
				entries = append(entries, entry{"values", "object", "{}", "Values, merged deeply over those that the module sets."})
			}
			break
		}
	}
	return append(entries, entry{"extra_yamls", "list(string)", "[]", "Objects as YAML, merged over what is rendered."})
}

func optionEntries(prefix string, options []*hcl.Option) (entries []entry) {
	for _, option := range options {
		e := entry{prefix + option.Name, oneLine(option.Type), oneLine(option.Default), oneLine(option.Description)}
		switch {
		case option.Options != nil:
			e.takes, e.fallback = "object", "{}"
		case option.Allowed != nil:
			e.takes = strings.Join(option.Allowed, ", ")
		}
		if e.fallback == "" {
			e.fallback = required
		}
		entries = append(append(entries, e), optionEntries(e.name+".", option.Options)...)
	}
	return entries
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (m *Module) about() string {
	if m.Exclusive == "" {
		return m.Description
	}
	return strings.TrimSpace(fmt.Sprintf("%s\n\nA cluster has at most one %s.", m.Description, m.Exclusive))
}

// Text is the module's reference for a terminal.
func (m *Module) Text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\n%s\n", m.Address, m.about())
	for _, e := range m.entries() {
		if e.fallback != required {
			e.fallback = "default " + e.fallback
		}
		fmt.Fprintf(&out, "\n%s (%s; %s)\n", e.name, e.takes, e.fallback)
		if e.meaning != "" {
			fmt.Fprintf(&out, "    %s\n", e.meaning)
		}
	}
	return out.String()
}

// Markdown is the module's reference as a section of a page. Descriptions are Markdown already.
func (m *Module) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n\n%s\n\n| Setting | Takes | Default | Meaning |\n|---|---|---|---|\n", m.Address, m.about())
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, e := range m.entries() {
		if e.fallback != required && !strings.HasPrefix(e.fallback, "the ") {
			e.fallback = code(e.fallback)
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", code(e.name), cell(code(e.takes)), cell(e.fallback), cell(e.meaning))
	}
	return out.String()
}

// code makes a span that no backtick in text can end.
func code(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// Page is the reference of the catalog, whose modules are given.
func Page(all []*Module) string {
	var out strings.Builder
	out.WriteString("# The catalog\n\n" +
		"The built-in [modules](modules.md). A `module` block also takes [the settings of every Application](tasks/declared.md#application-blocks).\n" +
		"This page is the output of `sluice modules --format markdown`.\n\n| Module | Is |\n|---|---|\n")
	for _, m := range all {
		fmt.Fprintf(&out, "| [`%s`](#%s) | %s |\n", m.Catalog, m.Catalog, m.Summary())
	}
	for _, m := range all {
		out.WriteString("\n" + m.Markdown())
	}
	return out.String()
}
