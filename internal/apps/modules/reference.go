package modules

import (
	"fmt"
	"strings"

	"github.com/sluice-run/sluice/hcl"
)

// Summary returns the first line of the description.
func (m *Module) Summary() string {
	summary, _, _ := strings.Cut(m.Description, "\n")
	return summary
}

// entry is one row of a module's reference: one setting of its module block.
type entry struct{ name, accepts, defaultText, description string }

const required = "required"

// entries lists the module's options, followed by the common module-block settings that apply to this module.
func (m *Module) entries() []entry {
	entries := optionEntries("", m.Options)
	add := func(block *hcl.Settings, name, accepts, defaultText, description string) {
		if written := oneLine(block.Text(name)); written != "" {
			defaultText = written
		}
		if defaultText != "" {
			entries = append(entries, entry{name, accepts, defaultText, description})
		}
	}
	application := m.ApplicationBlock()
	add(application, "name", "string", "the block's label", "The name of the Application, and of its release.")
	add(application, "namespace", "string", "the name", "The namespace to install into.")
	add(application, "in_bootstrap", "bool", "false", "If true, the Application is part of the bootstrap.")
	for _, kind := range []string{"helm", "kustomize", "directory"} {
		if sources := application.Blocks(kind); len(sources) > 0 {
			add(sources[0], "repository", "string", "", "The repository to download from. Set it to use a mirror.")
			add(sources[0], "chart", "string", "", "The chart's name in that repository.")
			add(sources[0], "version", "string", "", "The version or revision.")
			if kind == "helm" {
				entries = append(entries, entry{"values", "object", "{}", "Helm values, deep-merged over those that the module sets."})
			}
			break
		}
	}
	return append(entries, entry{"extra_yamls", "list(string)", "[]", "Objects as YAML, merged over the rendered manifests."})
}

func optionEntries(prefix string, options []*hcl.Option) (entries []entry) {
	for _, option := range options {
		e := entry{prefix + option.Name, oneLine(option.Type), oneLine(option.Default), oneLine(option.Description)}
		switch {
		case option.Options != nil:
			e.accepts, e.defaultText = "object", "{}"
		case option.Allowed != nil:
			e.accepts = strings.Join(option.Allowed, ", ")
		}
		if e.defaultText == "" {
			e.defaultText = required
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

// Text returns the module's reference as plain text.
func (m *Module) Text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\n%s\n", m.Address, m.about())
	for _, e := range m.entries() {
		if e.defaultText != required {
			e.defaultText = "default " + e.defaultText
		}
		fmt.Fprintf(&out, "\n%s (%s; %s)\n", e.name, e.accepts, e.defaultText)
		if e.description != "" {
			fmt.Fprintf(&out, "    %s\n", e.description)
		}
	}
	return out.String()
}

// Markdown returns the module's reference as a Markdown section. Descriptions are already Markdown.
func (m *Module) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n\n%s\n\n| Setting | Type | Default | Meaning |\n|---|---|---|---|\n", m.Address, m.about())
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, e := range m.entries() {
		if e.defaultText != required && !strings.HasPrefix(e.defaultText, "the ") {
			e.defaultText = code(e.defaultText)
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", code(e.name), cell(code(e.accepts)), cell(e.defaultText), cell(e.description))
	}
	return out.String()
}

// code returns text as a Markdown code span, with a fence that no backticks in text can close.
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

// Page returns the Markdown reference page for the given catalog modules.
func Page(all []*Module) string {
	var out strings.Builder
	out.WriteString("# The catalog\n\n" +
		"The built-in [modules](modules.md). A `module` block also takes [the settings of every Application](tasks/declared.md#application-blocks).\n" +
		"This page is the output of `sluice modules --format markdown`.\n\n| Module | Description |\n|---|---|\n")
	for _, m := range all {
		fmt.Fprintf(&out, "| [`%s`](#%s) | %s |\n", m.Catalog, m.Catalog, m.Summary())
	}
	for _, m := range all {
		out.WriteString("\n" + m.Markdown())
	}
	return out.String()
}
