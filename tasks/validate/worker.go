package validate

import (
	"context"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/check/argoschema"
	"github.com/sluice-run/sluice/internal/check/kube"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// checkRequest asks a worker to validate one Application's objects. Its strings are ids in worker.Files.
type checkRequest struct {
	// Minor is the cluster's Kubernetes minor version.
	Minor int
	// Pulled is the catalog that `sluice schemas pull` saved for the cluster, if there is one.
	Pulled      string
	PulledMinor int
	Objects     []objectCheck
}

// objectCheck is an object and the schema to validate it against.
type objectCheck struct {
	Object string
	Schema schemaFile
	// MayBeOutdated is true if an Application that this run didn't select may render a newer schema.
	MayBeOutdated bool
}

// schemaFile says where an object's schema is.
type schemaFile struct {
	// ID is the id of a file, the pulled catalog's fingerprint of the kind, or the version of Argo CD.
	ID     string
	Origin schemaOrigin
	// Name is the path or URL of a JSON schema.
	Name string
}

type schemaOrigin int

const (
	fromBuiltin schemaOrigin = iota
	fromPulled
	fromRender
	fromFolder
	fromLocation
	fromArgoCD
)

// objectChecker validates objects in a worker. It caches compiled schemas and the outcome for each object.
type objectChecker struct {
	validators  memo.Map[apiServer, *kube.Validator]
	crds        memo.Map[string, *custom.Definition]
	jsonSchemas memo.Map[string, *custom.JSONSchema]
	argoCD      memo.Map[string, *argoschema.Schema]
	outcomes    memo.Map[outcomeKey, kube.Result]
}

// apiServer is a Kubernetes minor version and the id of its pulled catalog, which is empty for the built-in catalog.
type apiServer struct {
	minor  int
	pulled string
}

// outcomeKey identifies everything that an object's outcome depends on.
type outcomeKey struct {
	minor int
	objectCheck
}

func newObjectChecker() *objectChecker {
	c := &objectChecker{}
	c.validators.Budget, c.crds.Budget, c.jsonSchemas.Budget = 16<<20, 32<<20, 32<<20
	c.outcomes.Budget = 20_000
	return c
}

func (c *objectChecker) checkAll(ctx context.Context, request checkRequest, files worker.Files) ([]kube.Result, error) {
	outcomes := make([]kube.Result, len(request.Objects))
	for i, object := range request.Objects {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		var err error
		// Other callers share the outcome, so this caller's deadline must not cancel it. CEL's cost budget limits the work.
		outcomes[i], err = c.outcomes.Get(outcomeKey{request.Minor, object}, func() (kube.Result, error) { return c.checkObject(context.WithoutCancel(ctx), request, object, files) })
		if err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

func (c *objectChecker) checkObject(ctx context.Context, request checkRequest, object objectCheck, files worker.Files) (kube.Result, error) {
	cluster := apiServer{minor: request.Minor}
	if object.Schema.Origin == fromPulled {
		cluster.pulled = request.Pulled
	}
	validator, err := c.validator(cluster, files[cluster.pulled])
	if err != nil {
		return kube.Result{}, err
	}
	source, data := kube.Source{MayBeOutdated: object.MayBeOutdated}, files[object.Schema.ID]
	switch object.Schema.Origin {
	case fromRender, fromFolder:
		source.Definition, err = c.crds.GetSized(object.Schema.ID, len(data), func() (*custom.Definition, error) { return custom.ParseDefinition(data) })
		if err != nil {
			return kube.Result{}, err
		}
	case fromArgoCD:
		source.ArgoCD, _ = c.argoCD.Get(object.Schema.ID, func() (*argoschema.Schema, error) {
			version, _ := argoversion.Parse(object.Schema.ID) // It was made from a Version.
			return argoschema.Builtin(version), nil
		})
	case fromLocation:
		source.JSONSchema, err = c.jsonSchemas.GetSized(object.Schema.ID, len(data), func() (*custom.JSONSchema, error) { return custom.CompileJSONSchema(data) })
		if err != nil {
			return kube.Result{Findings: finding.Finalize([]finding.Finding{notASchema(object.Schema.Name, err)})}, nil
		}
	}
	return validator.Check(ctx, files[object.Object], source)
}

func (c *objectChecker) validator(server apiServer, pulledCatalog []byte) (*kube.Validator, error) {
	return c.validators.GetSized(server, len(pulledCatalog), func() (*kube.Validator, error) {
		if server.pulled == "" {
			builtin, err := catalog.Builtin(server.minor)
			return kube.NewValidator(builtin, server.minor), err
		}
		parsed, err := catalog.Parse(pulledCatalog)
		return kube.NewValidator(parsed, server.minor), err
	})
}

func notASchema(name string, cause error) finding.Finding {
	f := finding.Errorf(pulled.RuleUnreadable, "%s is not a JSON schema: %v", name, cause).Fix("Correct the file, or the task's schema_locations.")
	if !isURL(name) {
		f.File = name
	}
	return f
}
