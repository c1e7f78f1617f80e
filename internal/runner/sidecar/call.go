// Package sidecar lets Sluice run as an Argo CD config management plugin. It reads Argo CD's request, and builds the response.
package sidecar

import (
	"context"
	"slices"

	"github.com/sluice-run/sluice/hcl"
)

// Call is everything that Argo CD passes to one `sluice plugin generate`. Close its Copy when done.
type Call struct {
	Env     Env
	Request *Request
	Project *Project
	Copy    *Copy
	Inputs  *Inputs
}

// OpenCall reads the request and the files that it names. folder is the source's folder, and args are the command's arguments.
func OpenCall(ctx context.Context, env Env, folder string, args []string) (_ *Call, err error) {
	c := &Call{Env: env}
	if c.Request, err = newRequest(env, args); err != nil {
		return nil, err
	}
	if c.Project, err = Locate(env, folder); err != nil {
		return nil, err
	}
	if c.Copy, err = openCopy(ctx, c.Request, c.Project); err != nil {
		return nil, err
	}
	c.Inputs = readInputs(c.Request, c.Project, c.Copy.Tree)
	return c, nil
}

// AddToConfig adds the HCL files among the inputs, the repository's URL and the cluster's Kubernetes version.
func (c *Call) AddToConfig(input *hcl.Input) {
	for _, file := range c.Inputs.hclFiles {
		if !slices.ContainsFunc(input.Files, func(read hcl.File) bool { return read.Name == file.Path }) {
			input.Files = append(input.Files, hcl.File{Name: file.Path, Text: file.Data})
		}
	}
	if input.Discover["repo_url"] = func() string { return c.Copy.url }; c.Request.kubeVersion != "" {
		input.Vars["kube_version"] = c.Request.kubeVersion
	}
}
