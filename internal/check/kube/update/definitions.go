package update

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Definitions finds CustomResourceDefinitions that a cluster has, but that no Application renders.
type Definitions interface {
	// Definition returns nil if the kind is unknown.
	Definition(app *application.Application, kind schema.GroupKind) *manifest.Document
}
