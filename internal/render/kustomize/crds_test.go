package kustomize

import (
	"fmt"
	"strings"
	"testing"
)

func TestRefsInCRDs(t *testing.T) {
	const kind = "a: {Schema: {properties: {apiVersion: {}, kind: {}, metadata: {}, spec: {$ref: d0}}}}\n"
	doubling := func(levels int) string {
		text := kind
		for i := range levels {
			text += fmt.Sprintf("d%d: {Schema: {properties: {l: {$ref: d%d}, r: {$ref: d%[2]d}}}}\n", i, i+1)
		}
		return text
	}
	for name, test := range map[string]struct{ file, at, want string }{
		"itself":          {kind + "d0: {Schema: {properties: {x: {$ref: d0}}}}", "shop/f:2", "d0 leads back"},
		"through another": {kind + "d0: {Schema: {properties: {x: {$ref: a}}}}", "shop/f:1", "a leads back"},
		"JSON":            {`{"a": {"schema": {"properties": {"apiVersion": {}, "kind": {}, "metadata": {"$ref": "a"}}}}}`, "shop/f:1", "a leads back"},
		"doubling":        {doubling(80), "shop/f", "the limit of"},
		"shared":          {file: doubling(3)},
		"an unused cycle": {file: kind + "b: {Schema: {properties: {x: {$ref: b}}}}"},
		"through a list":  {file: kind + "d0: {Schema: {properties: {x: {items: {$ref: d0}}}}}"},
	} {
		result := buildFolder(t, map[string]string{"kustomization.yaml": "crds: [f]\nconfigMapGenerator: [{name: c}]", "f": test.file})
		if found := result.Findings; test.want == "" && len(result.Objects) != 1 ||
			test.want != "" && (len(found) != 1 || found[0].Position() != test.at || !strings.Contains(found[0].Message, test.want)) {
			t.Errorf("%s: got %v", name, found)
		}
	}
}
