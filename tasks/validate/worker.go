package validate

import (
	"context"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/check/kube"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// unit is one Application's objects. Its strings are the ids of files.
type unit struct {
	// Minor is the cluster's Kubernetes version.
	Minor int
	// Pulled is the cluster's pulled catalog, if it has one.
	Pulled      string
	PulledMinor int
	Subjects    []subject
}

// subject is an object and the schema to judge it by.
type subject struct {
	Object string
	Schema schemaFile
	// Doubtful is whether the cluster may render a newer schema, which this run didn't see.
	Doubtful bool
}

// schemaFile says where an object's schema is.
type schemaFile struct {
	// ID is a file's, or the pulled catalog's fingerprint for the kind.
	ID     string
	Origin origin
	// Name is the path or URL of a JSON schema.
	Name string
}

type origin int

const (
	fromBuiltin origin = iota
	fromPulled
	fromRender
	fromFolder
	fromLocation
)

type verdict = kube.Verdict

// judge is a worker's memory.
type judge struct {
	validators  memo.Map[server, *kube.Validator]
	definitions memo.Map[string, *custom.Definition]
	jsonSchemas memo.Map[string, *custom.JSONSchema]
	verdicts    memo.Map[question, verdict]
}

// server is a Kubernetes version and its pulled catalog, or none for the built-in one.
type server struct {
	minor  int
	pulled string
}

// question is all that a verdict depends on.
type question struct {
	minor int
	subject
}

func newJudge() *judge {
	j := &judge{}
	j.validators.Budget, j.definitions.Budget, j.jsonSchemas.Budget = 16<<20, 32<<20, 32<<20
	j.verdicts.Budget = 20_000
	return j
}

func (j *judge) judge(ctx context.Context, u unit, files worker.Files) ([]verdict, error) {
	verdicts := make([]verdict, len(u.Subjects))
	for i, s := range u.Subjects {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		var err error
		// Others share the answer, so this caller's deadline must not spoil it. CEL's cost budget bounds the work.
		verdicts[i], err = j.verdicts.Get(question{u.Minor, s}, func() (verdict, error) { return j.answer(context.WithoutCancel(ctx), u, s, files) })
		if err != nil {
			return nil, err
		}
	}
	return verdicts, nil
}

func (j *judge) answer(ctx context.Context, u unit, s subject, files worker.Files) (verdict, error) {
	cluster := server{minor: u.Minor}
	if s.Schema.Origin == fromPulled {
		cluster.pulled = u.Pulled
	}
	validator, err := j.validator(cluster, files[cluster.pulled])
	if err != nil {
		return verdict{}, err
	}
	source, data := kube.Source{Doubtful: s.Doubtful}, files[s.Schema.ID]
	switch s.Schema.Origin {
	case fromRender, fromFolder:
		source.Definition, err = j.definitions.GetSized(s.Schema.ID, len(data), func() (*custom.Definition, error) { return custom.ParseDefinition(data) })
		if err != nil {
			return verdict{}, err
		}
	case fromLocation:
		source.JSONSchema, err = j.jsonSchemas.GetSized(s.Schema.ID, len(data), func() (*custom.JSONSchema, error) { return custom.CompileJSONSchema(data) })
		if err != nil {
			return verdict{Findings: finding.Finalize([]finding.Finding{notASchema(s.Schema.Name, err)})}, nil
		}
	}
	return validator.Check(ctx, files[s.Object], source)
}

func (j *judge) validator(s server, pulledCatalog []byte) (*kube.Validator, error) {
	return j.validators.GetSized(s, len(pulledCatalog), func() (*kube.Validator, error) {
		if s.pulled == "" {
			builtin, err := catalog.Builtin(s.minor)
			return kube.NewValidator(builtin, s.minor), err
		}
		parsed, err := catalog.Parse(pulledCatalog)
		return kube.NewValidator(parsed, s.minor), err
	})
}

func notASchema(name string, cause error) finding.Finding {
	f := finding.Errorf(pulled.RuleUnreadable, "%s is not a JSON schema: %v", name, cause).Fix("Correct the file, or the task's schema_locations.")
	if !isURL(name) {
		f.File = name
	}
	return f
}
