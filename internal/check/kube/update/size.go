package update

import (
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Overflows reports whether Argo CD sends an object with client-side apply, and the copy that this adds to its annotations is too large.
// policy is the JSON of the Application's syncPolicy.
func Overflows(object *manifest.Document, policy string) bool {
	return methodOf(argoAnnotations(object), SyncOptions(policy)) == clientSide && overflows(object)
}

// overflows leaves out the namespace and the tracking annotation that Argo CD adds, and so errs towards accepting.
func overflows(object *manifest.Document) bool {
	// The object's own annotations count twice: once as they are, and once in the copy.
	size := len(corev1.LastAppliedConfigAnnotation) + len(object.JSON)
	if 2*size <= apivalidation.TotalAnnotationSizeLimitB {
		return false
	}
	for key, value := range annotationsOf(object) {
		if key == corev1.LastAppliedConfigAnnotation {
			// kubectl overwrites it, and leaves it out of the copy. In JSON, its quotes make it up to twice as long.
			size -= len(key) + 2*len(value)
		} else {
			size += len(key) + len(value)
		}
	}
	return size > apivalidation.TotalAnnotationSizeLimitB
}

// MayOverflow reports whether an object with this much YAML can be one that Overflows.
// It allows for a byte of YAML becoming six in JSON, as < does, and one more as an annotation.
func MayOverflow(yamlSize int) bool { return 7*yamlSize > apivalidation.TotalAnnotationSizeLimitB }
