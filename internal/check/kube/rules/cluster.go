package rules

import (
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) priorityClass(class *schedulingv1.PriorityClass) {
	if class.Name == "system-node-critical" || class.Name == "system-cluster-critical" {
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
		} `json:"service"`
	} `json:"spec"`
}

func (c *checker) apiService(service *apiService) {
	path, spec := specPath(), &service.Spec
	c.rejectIf(service.Metadata.Name != spec.Version+"."+spec.Group, field.NewPath("metadata", "name"), "must be spec.version and spec.group, joined by a dot")
	between(c, path.Child("groupPriorityMinimum"), &spec.GroupPriorityMinimum, 1, 20000)
	between(c, path.Child("versionPriority"), &spec.VersionPriority, 1, 1000)
	c.rejectIf(spec.InsecureSkipTLSVerify && len(spec.CABundle) > 0, path.Child("insecureSkipTLSVerify"), "cannot be true when caBundle is set")
	if spec.Service == nil {
		c.rejectIf(spec.InsecureSkipTLSVerify || len(spec.CABundle) > 0, path.Child("service"), "must be set along with caBundle or insecureSkipTLSVerify")
		return
	}
	c.require(spec.Service.Name != "", path.Child("service", "name"))
	c.require(spec.Service.Namespace != "", path.Child("service", "namespace"))
}

// namespace applies the rules of Pod Security admission, which is on by default.
func (c *checker) namespace(namespace *corev1.Namespace) {
	for _, mode := range []string{"audit", "enforce", "warn"} {
		key := "pod-security.kubernetes.io/" + mode
		c.oneOf(field.NewPath("metadata", "labels").Key(key), namespace.Labels[key], "baseline", "privileged", "restricted")
	}
}

func (c *checker) csiDriver(driver *storagev1.CSIDriver) {
	c.oneOf(specPath().Child("fsGroupPolicy"), string(ptr.Deref(driver.Spec.FSGroupPolicy, "")), "File", "None", "ReadWriteOnceWithFSType")
	for i, mode := range driver.Spec.VolumeLifecycleModes {
		c.oneOf(specPath().Child("volumeLifecycleModes").Index(i), string(mode), "Ephemeral", "Persistent")
	}
}
