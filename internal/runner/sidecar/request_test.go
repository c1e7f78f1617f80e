package sidecar

import (
	"strings"
	"testing"
)

func TestNewRequest(t *testing.T) {
	for name, test := range map[string]struct {
		env  Env
		args []string
		// want is the Application or the inputs, and wantErr a part of the error.
		want, wantErr string
	}{
		"the source's folder":     {want: "."},
		"arguments":               {args: []string{"a.yaml", "b"}, want: "a.yaml b"},
		"the variable":            {env: Env{inputVariable: "a.yaml, b"}, args: []string{"."}, want: "a.yaml b"},
		"a parameter":             {env: Env{parametersVariable: `[{"name": "application", "string": "web"}]`}, want: "web"},
		"a parameter's variable":  {env: Env{"PARAM_APPLICATION": "web"}, want: "web"},
		"an unrelated parameter":  {env: Env{parametersVariable: `[{"name": "owner", "string": "me"}]`}, want: "."},
		"a misspelt parameter":    {env: Env{parametersVariable: `[{"name": "applicationz", "string": "web"}]`}, wantErr: "Did you mean"},
		"a glob":                  {env: Env{"PARAM_APPLICATION": "web-*"}, wantErr: "one name"},
		"an empty entry":          {env: Env{inputVariable: "a.yaml,"}, wantErr: "empty"},
		"arguments and variable":  {env: Env{inputVariable: "a.yaml"}, args: []string{"b"}, wantErr: "both"},
		"parameter and arguments": {env: Env{"PARAM_APPLICATION": "web"}, args: []string{"b"}, wantErr: "both"},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := newRequest(test.env, test.args)
			if err != nil {
				if test.wantErr == "" || !strings.Contains(err.Error(), test.wantErr) {
					t.Errorf("got %v, want %q", err, test.wantErr)
				}
			} else if got := r.Application + strings.Join(r.Inputs, " "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
