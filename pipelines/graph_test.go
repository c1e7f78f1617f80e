package pipelines

import (
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/task"
)

func TestMistakesInAGraph(t *testing.T) {
	above := block("fetch", "s") + block("fetch", "s2") + block("list", "a")
	for tasks, want := range map[string]string{
		block("rendr", "b", "any = 1") + block("check", "c", "from = task.b"): `Did you mean "render"?`,
		block("render", "b"):                               `"from" is required`,
		block("render", "b", "form = task.a"):              `Did you mean "from"?`,
		block("check", "b", "from = task.a"):               "it takes manifests, but task.a is a list task, which gives Applications",
		block("list", "b", "source = [task.s, task.s2]"):   "it takes one task, not 2",
		block("list", "b", `timeout = "30"`):               "not a duration",
		block("list", "b", `timeout = "-1s"`):              "not a duration",
		block("list", "b", "retry = 11"):                   "from 0 to 10",
		block("list", "b", "depends_on = [task.b]"):        "task.b -> task.b",
		block("list", "b", "container {}", "container {}"): "at most one container",
	} {
		_, config := tryCompile(above+tasks, nil)
		if got := config.Findings(); len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("%sgave %v, want %q", tasks, got, want)
		}
	}
}

func whole(t *testing.T) *Graph {
	return compile(t, block("publish", "out", "from = task.checked", "require = task.extra")+
		block("check", "extra", "from = task.rendered", "when = false")+block("check", "checked", "from = task.rendered")+
		block("render", "rendered", "from = task.apps")+block("list", "apps", "source = task.source", `for_each = ["<a\"b>"]`, `do = "list"`)+block("fetch", "source"),
		bodies{"list": emits(app("east", "one"))})
}

func TestDrawing(t *testing.T) {
	graph := whole(t)
	expect(t, graph.Text(), `source          fetch
apps["<a\"b>"]  list     <- source
rendered        render   <- apps["<a\"b>"]
checked         check    <- rendered
extra           check    <- rendered  (off: when is false)
out             publish  <- checked, extra
`)
	for drawing, lines := range map[string][]string{
		graph.Mermaid(): {`t1["apps[#quot;#60;a\#quot;b#62;#quot;] (list)"]`, `t4["extra (check, off)"]`, "t3 --> t5"},
		graph.DOT():     {`"source" -> "apps[\"<a\\\"b>\"]";`, `"checked" -> "out";`},
	} {
		for _, line := range lines {
			if !strings.Contains(drawing, "  "+line+"\n") {
				t.Errorf("%s is not in:\n%s", line, drawing)
			}
		}
	}
}

func TestTrimming(t *testing.T) {
	graph := whole(t)
	expect(t, len(graph.Tasks(task.CheckedManifests)), 1)
	if text := graph.Without(task.CheckedManifests).Text(); strings.Contains(text, "check") || !strings.HasSuffix(text, "publish  <- rendered\n") {
		t.Errorf("without checks:\n%s", text)
	}

	var got log
	outcomes, _ := execute(t.Context(), graph.Into(task.Manifests, "sink", body(got.receive)), Options{Jobs: 1})
	expect(t, got.lines, []string{"sink one", "end east"})
	expect(t, len(outcomes), 4)
	expect(t, graph.Text(), whole(t).Text())
	if graph.Into(task.Publication, "sink", nil) != nil {
		t.Error("a graph was made for a output that no task gives")
	}
}

func TestRenderingNeverPublishes(t *testing.T) {
	graph := compile(t, block("list", "apps")+block("render", "staging", "from = task.apps")+block("publish", "out", "from = task.staging")+
		block("render", "production", "from = task.apps", "depends_on = [task.out]"), nil)
	outcomes, _ := execute(t.Context(), graph.Into(task.Manifests, "sink", emits()), Options{Jobs: 1})
	expect(t, outcomes, map[string]string{"apps": "succeeded", "staging": "succeeded", "production": "succeeded", "sink": "succeeded"})
}
