package rules

import (
	"fmt"
	"regexp"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *checker) priorityClass(class *schedulingv1.PriorityClass) {
	if value, isSystem := map[string]int32{"system-node-critical": 2_000_001_000, "system-cluster-critical": 2_000_000_000}[class.Name]; isSystem {
		c.rejectIf(class.Value != value || class.GlobalDefault, field.NewPath("value"), fmt.Sprintf("must be %d for this system class, which cannot be the default", value))
		return
	}
	c.rejectIf(strings.HasPrefix(class.Name, "system-"), field.NewPath("metadata", "name"), `cannot start with "system-"`)
	c.rejectIf(class.Value > 1_000_000_000, field.NewPath("value"), "must be at most 1000000000")
}

func (c *checker) runtimeClass(class *nodev1.RuntimeClass) {
	c.format(field.NewPath("handler"), class.Handler, validation.IsDNS1123Label)
	if class.Scheduling != nil {
		c.labels(field.NewPath("scheduling", "nodeSelector"), class.Scheduling.NodeSelector)
		c.tolerations(field.NewPath("scheduling", "tolerations"), class.Scheduling.Tolerations)
		for i := range class.Scheduling.Tolerations {
			class.Scheduling.Tolerations[i].TolerationSeconds = nil
		}
		distinct(c, field.NewPath("scheduling", "tolerations"), class.Scheduling.Tolerations)
	}
	if class.Overhead != nil {
		c.overhead(field.NewPath("overhead", "podFixed"), class.Overhead.PodFixed)
	}
}

func (c *checker) node(node *corev1.Node) {
	seen := map[[2]string]bool{}
	for i, taint := range node.Spec.Taints {
		at := specPath().Child("taints").Index(i)
		c.format(at.Child("key"), taint.Key, validation.IsQualifiedName)
		c.format(at.Child("value"), taint.Value, validation.IsValidLabelValue)
		unique(c, at, seen, [2]string{taint.Key, string(taint.Effect)})
	}
}

func (c *checker) lease(lease *coordinationv1.Lease) {
	atLeast(c, specPath().Child("leaseDurationSeconds"), lease.Spec.LeaseDurationSeconds, 1)
	atLeast(c, specPath().Child("leaseTransitions"), lease.Spec.LeaseTransitions, 0)
}

// apiService is declared here to avoid depending on k8s.io/kube-aggregator for one type.
type apiService struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Group                 string `json:"group"`
		Version               string `json:"version"`
		GroupPriorityMinimum  int32  `json:"groupPriorityMinimum"`
		VersionPriority       int32  `json:"versionPriority"`
		InsecureSkipTLSVerify bool   `json:"insecureSkipTLSVerify"`
		CABundle              []byte `json:"caBundle"`
		Service               *struct {
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
			Port      *int32 `json:"port"`
		} `json:"service"`
	} `json:"spec"`
}

func (c *checker) apiService(service *apiService) {
	path, spec := specPath(), &service.Spec
	c.rejectIf(service.Metadata.Name != spec.Version+"."+spec.Group, field.NewPath("metadata", "name"), "must be spec.version and spec.group, joined by a dot")
	c.require(spec.Group != "" || spec.Version == "v1", path.Child("group"))
	c.format(path.Child("group"), spec.Group, validation.IsDNS1123Subdomain)
	c.requireFormat(path.Child("version"), spec.Version, validation.IsDNS1035Label)
	between(c, path.Child("groupPriorityMinimum"), &spec.GroupPriorityMinimum, 1, 20000)
	between(c, path.Child("versionPriority"), &spec.VersionPriority, 1, 1000)
	c.rejectIf(spec.InsecureSkipTLSVerify && len(spec.CABundle) > 0, path.Child("insecureSkipTLSVerify"), "cannot be true when caBundle is set")
	if spec.Service == nil {
		c.rejectIf(spec.InsecureSkipTLSVerify || len(spec.CABundle) > 0, path.Child("service"), "must be set along with caBundle or insecureSkipTLSVerify")
		return
	}
	c.require(spec.Service.Name != "", path.Child("service", "name"))
	c.require(spec.Service.Namespace != "", path.Child("service", "namespace"))
	between(c, path.Child("service", "port"), spec.Service.Port, 1, 65535)
}

var (
	securityLabel   = regexp.MustCompile(`^pod-security\.kubernetes\.io/(?:audit|enforce|warn)(-version)?$`)
	securityVersion = regexp.MustCompile(`^(latest|v1\.(0|[1-9]\d*))$`)
)

// namespace also applies the rules of Pod Security admission, which is on by default.
func (c *checker) namespace(namespace *corev1.Namespace) {
	for i, finalizer := range namespace.Spec.Finalizers {
		c.reject(specPath().Child("finalizers").Index(i), validation.IsQualifiedName(string(finalizer))...)
		c.finalizerDomain(specPath().Child("finalizers").Index(i), string(finalizer))
	}
	for key, value := range namespace.Labels {
		switch at, match := field.NewPath("metadata", "labels").Key(key), securityLabel.FindStringSubmatch(key); {
		case match == nil:
		case match[1] == "":
			c.require(value != "", at)
			c.oneOf(at, value, "baseline", "privileged", "restricted")
		default:
			c.rejectIf(!securityVersion.MatchString(value), at, `must be "latest" or a version such as "v1.34"`)
		}
	}
}
