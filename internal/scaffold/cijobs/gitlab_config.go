package cijobs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// gitLabConfig reads .gitlab-ci.yml and its local includes. It works on nodes, because GitLab allows repeated keys and has a tag of its own.
type gitLabConfig struct {
	files fs.FS
	// keys has every definition of each top-level key. A later one overrides an earlier one.
	keys     map[string][]*yaml.Node
	read     map[string]bool
	unread   []string
	stagesAt string
	warnings []string
}

// pastedSpace matches a no-break space among a line's indentation, key or condition.
var pastedSpace = regexp.MustCompile(`(?m)^[ -]*([\w.-]+:|if:.*)? *\x{A0}`)

func (c *gitLabConfig) load(name string) error {
	if isRead := c.read[name]; isRead || name == gitLabJobs {
		c.read[name] = true
		return nil
	}
	c.read[name] = true
	content, err := fs.ReadFile(c.files, name)
	if err != nil {
		return err
	}
	if at := pastedSpace.FindIndex(content); at != nil {
		line := 1 + bytes.Count(content[:at[0]], []byte("\n"))
		c.warnings = append(c.warnings, fmt.Sprintf("%s:%d has a no-break space, which YAML reads as text. If it should be a space, replace it and run this command again with --force.", name, line))
	}
	// The configuration may follow a document that declares its inputs.
	var top *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("%s can't be read, so the stage for Sluice's jobs isn't known: %w", name, err)
		}
		if node := document.Content[0]; node.Kind == yaml.MappingNode {
			top = node
		} else if node.Tag != "!!null" {
			return fmt.Errorf("%s:%d: this is not a mapping of jobs and settings, so GitLab would refuse it", name, node.Line)
		}
	}
	for _, include := range c.items(field(top, "include")) {
		if err := c.include(include); err != nil {
			return err
		}
	}
	for key, value := range fields(top, map[*yaml.Node]bool{}) {
		if c.keys[key] = append(c.keys[key], value); key == "stages" {
			c.stagesAt = fmt.Sprintf("%s:%d", name, value.Line)
		}
	}
	return nil
}

// In GitLab, **.yml matches in every folder below.
var anyDepth = regexp.MustCompile(`\*\*([^/])`)

func (c *gitLabConfig) include(entry *yaml.Node) error {
	local := cmp.Or(text(entry), text(field(entry, "local")))
	pattern := anyDepth.ReplaceAllString(path.Clean(strings.TrimPrefix(local, "/")), "**/*$1")
	names, _ := doublestar.Glob(c.files, pattern, doublestar.WithFilesOnly()) // A bad pattern matches nothing.
	if doublestar.MatchUnvalidated(pattern, gitLabJobs) {
		names = append(names, gitLabJobs)
	}
	if len(names) == 0 {
		// A URL may have a token.
		c.unread = append(c.unread, cmp.Or(text(field(entry, "template")), text(field(entry, "project")), text(field(entry, "component")), "file"))
	}
	for _, name := range names {
		if err := c.load(name); err != nil {
			return err
		}
	}
	return nil
}

// lookup returns the value at a path of keys, or nil.
func (c *gitLabConfig) lookup(keys ...string) *yaml.Node {
	for _, node := range slices.Backward(c.keys[keys[0]]) {
		for _, key := range keys[1:] {
			node = field(node, key)
		}
		if node != nil && node.Tag != "!!null" {
			return node
		}
	}
	return nil
}

// inherited returns a job's setting, or that of a job which it extends.
func (c *gitLabConfig) inherited(job, key string, seen map[string]bool) *yaml.Node {
	if own := c.lookup(job, key); own != nil || seen[job] {
		return own
	}
	seen[job] = true
	for _, parent := range slices.Backward(c.texts(c.lookup(job, "extends"))) {
		if node := c.inherited(parent, key, seen); node != nil {
			return node
		}
	}
	return nil
}

// items flattens nested lists and !reference tags, as GitLab does. Any other value is a list of one.
func (c *gitLabConfig) items(list *yaml.Node) (items []*yaml.Node) {
	seen := map[*yaml.Node]bool{nil: true}
	var add func(*yaml.Node)
	add = func(node *yaml.Node) {
		if node = unaliased(node); seen[node] {
			return
		}
		seen[node] = true
		switch {
		case node.Tag == "!reference" && len(node.Content) > 0:
			var keys []string
			for _, key := range node.Content {
				keys = append(keys, text(key))
			}
			add(c.lookup(keys...))
		case node.Kind == yaml.SequenceNode:
			for _, item := range node.Content {
				add(item)
			}
		case node.Tag != "!!null":
			items = append(items, node)
		}
	}
	add(list)
	return items
}

func (c *gitLabConfig) texts(list *yaml.Node) (texts []string) {
	for _, item := range c.items(list) {
		if item.Kind == yaml.ScalarNode {
			texts = append(texts, item.Value)
		}
	}
	return texts
}

func unaliased(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func text(node *yaml.Node) string {
	if node = unaliased(node); node == nil {
		return ""
	}
	return strings.TrimSpace(node.Value)
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	return fields(mapping, map[*yaml.Node]bool{})[key]
}

// fields returns the entries of a mapping, with those that << merges into it.
func fields(mapping *yaml.Node, seen map[*yaml.Node]bool) map[string]*yaml.Node {
	if mapping = unaliased(mapping); mapping == nil || mapping.Kind != yaml.MappingNode || seen[mapping] {
		return nil
	}
	seen[mapping] = true
	all := map[string]*yaml.Node{}
	var merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch value := unaliased(pair[1]); {
		case pair[0].Tag != "!!merge":
			all[text(pair[0])] = value
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	for _, other := range merged {
		for key, value := range fields(other, seen) {
			all[key] = cmp.Or(all[key], value)
		}
	}
	return all
}
