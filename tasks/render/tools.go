package render

import "github.com/sluice-run/sluice/internal/render/tool"

// Tools implements tool.User.
func (r *renderTask) Tools() (tools []*tool.Tool) {
	if r.execPlugin != nil {
		return []*tool.Tool{r.execPlugin.Tool}
	}
	for _, p := range r.deps.Plugins {
		tools = append(tools, p.Tool)
	}
	return tools
}
