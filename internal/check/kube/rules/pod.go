package rules

import (
	"encoding/json"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// podSpec is a pod's spec, with what its rules need to know about the rest of the pod.
type podSpec struct {
	*corev1.PodSpec
	path *field.Path
	meta *metav1.ObjectMeta
	// isPod is false in a template, to which the server applies fewer defaults and rules.
	isPod bool
	// claims names the volumes that a StatefulSet adds to the template's own.
	claims []string
}

// allContainers yields the containers and the init containers, with their paths.
func (p podSpec) allContainers() iter.Seq2[*field.Path, *corev1.Container] {
	return func(yield func(*field.Path, *corev1.Container) bool) {
		for i := range p.Containers {
			if !yield(p.path.Child("containers").Index(i), &p.Containers[i]) {
				return
			}
		}
		for i := range p.InitContainers {
			if !yield(p.path.Child("initContainers").Index(i), &p.InitContainers[i]) {
				return
			}
		}
	}
}

func hasContainer(spec *corev1.PodSpec, name string) bool {
	isNamed := func(container corev1.Container) bool { return container.Name == name }
	return slices.ContainsFunc(spec.Containers, isNamed) || slices.ContainsFunc(spec.InitContainers, isNamed)
}

func (c *checker) pod(pod *corev1.Pod) {
	spec := podSpec{PodSpec: &pod.Spec, path: specPath(), meta: &pod.ObjectMeta, isPod: true}
	c.podSpec(spec)
	c.podAnnotations(field.NewPath("metadata", "annotations"), spec)
	for at, container := range spec.allContainers() {
		c.rejectIf(container.Image != strings.TrimSpace(container.Image), at.Child("image"), "must not start or end with white space")
	}
	c.rejectIf(spec.NodeName != "" && len(spec.SchedulingGates) > 0, spec.path.Child("nodeName"), "cannot be set together with schedulingGates")
	generated := map[string]bool{}
	for _, volume := range spec.Volumes {
		generated[pod.Name+"-"+volume.Name] = volume.Ephemeral != nil
	}
	for i, volume := range spec.Volumes {
		c.rejectIf(volume.PersistentVolumeClaim != nil && generated[volume.PersistentVolumeClaim.ClaimName],
			spec.path.Child("volumes").Index(i).Child("persistentVolumeClaim", "claimName"), "cannot name the claim of an ephemeral volume")
	}
}

func (c *checker) standalonePodTemplate(template *corev1.PodTemplate) {
	c.podTemplate(field.NewPath("template"), &template.Template, nil)
}

func (c *checker) podTemplate(path *field.Path, template *corev1.PodTemplateSpec, claims []string) {
	c.labels(path.Child("metadata", "labels"), template.Labels)
	c.annotations(path.Child("metadata", "annotations"), template.Annotations)
	spec := podSpec{PodSpec: &template.Spec, path: path.Child("spec"), meta: &template.ObjectMeta, claims: claims}
	c.podSpec(spec)
	c.podAnnotations(path.Child("metadata", "annotations"), spec)
}

func (c *checker) podSpec(spec podSpec) {
	path := spec.path
	c.require(len(spec.Containers) > 0, path.Child("containers"))
	c.containers(spec, c.volumes(path.Child("volumes"), spec.Volumes, spec.claims))
	c.rejectIf(len(spec.EphemeralContainers) > 0, path.Child("ephemeralContainers"), "can only be added to a running Pod")

	c.format(path.Child("serviceAccountName"), spec.ServiceAccountName, validation.IsDNS1123Subdomain)
	if spec.ServiceAccountName == "" {
		c.format(path.Child("serviceAccount"), spec.DeprecatedServiceAccount, validation.IsDNS1123Subdomain)
	}
	c.format(path.Child("nodeName"), spec.NodeName, validation.IsDNS1123Subdomain)
	c.format(path.Child("priorityClassName"), spec.PriorityClassName, validation.IsDNS1123Subdomain)
	c.format(path.Child("hostname"), spec.Hostname, validation.IsDNS1123Label)
	c.format(path.Child("subdomain"), spec.Subdomain, validation.IsDNS1123Label)
	c.formatIfSet(path.Child("runtimeClassName"), spec.RuntimeClassName, validation.IsDNS1123Subdomain)
	between(c, path.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, 1, math.MaxInt32)
	c.rejectIf(spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false), path.Child("shareProcessNamespace"), "cannot be set together with hostPID")
	if spec.OS != nil {
		c.oneOf(path.Child("os", "name"), string(spec.OS.Name), "linux", "windows")
	}
	for i, gate := range spec.ReadinessGates {
		c.format(path.Child("readinessGates").Index(i).Child("conditionType"), string(gate.ConditionType), validation.IsQualifiedName)
	}
	for i, alias := range spec.HostAliases {
		at := path.Child("hostAliases").Index(i)
		c.ip(at.Child("ip"), alias.IP)
		for j, hostname := range alias.Hostnames {
			c.reject(at.Child("hostnames").Index(j), validation.IsDNS1123Subdomain(hostname)...)
		}
	}
	c.podDNS(path.Child("dnsConfig"), spec.PodSpec)
	c.podSecurity(spec)
	c.scheduling(spec)
	c.overhead(path.Child("overhead"), spec.Overhead)
	if c.minor >= 34 {
		c.podResources(spec)
		c.resourceClaims(spec)
	}
}

var deletionCost = regexp.MustCompile(`^(0$|[-1-9])`)

// podAnnotations checks the annotations that have a format of their own.
func (c *checker) podAnnotations(path *field.Path, spec podSpec) {
	for key, value := range spec.meta.Annotations {
		switch at := path.Key(key); {
		case key == corev1.PodDeletionCost:
			_, err := strconv.ParseInt(value, 10, 32)
			c.rejectIf(err != nil || !deletionCost.MatchString(value), at, "must be a whole number that fits in 32 bits")
		case key == corev1.MirrorPodAnnotationKey:
			c.rejectIf(spec.NodeName == "", at, "can only be set together with nodeName")
		case key == corev1.TolerationsAnnotationKey && value != "":
			c.rejectIf(json.Unmarshal([]byte(value), new([]corev1.Toleration)) != nil, at, "must be a JSON list of tolerations")
		case key == podSeccompAnnotation || strings.HasPrefix(key, seccompAnnotation):
			c.profileAnnotation(at, value, "docker/default")
			c.relativePath(at, strings.TrimPrefix(value, localProfile))
		case strings.HasPrefix(key, appArmorAnnotation):
			c.profileAnnotation(at, value, "")
			c.rejectIf(!hasContainer(spec.PodSpec, strings.TrimPrefix(key, appArmorAnnotation)), at, "names none of the pod's containers")
		}
	}
}

func (c *checker) podDNS(path *field.Path, spec *corev1.PodSpec) {
	config := ptr.Deref(spec.DNSConfig, corev1.PodDNSConfig{})
	c.rejectIf(spec.DNSPolicy == corev1.DNSNone && len(config.Nameservers) == 0, path.Child("nameservers"), "must have an address when dnsPolicy is None")
	c.rejectIf(len(config.Nameservers) > 3, path.Child("nameservers"), "must have at most 3 addresses")
	for i, address := range config.Nameservers {
		c.ip(path.Child("nameservers").Index(i), address)
	}
	c.maxItems(path.Child("searches"), len(config.Searches), 32)
	c.maxLength(path.Child("searches"), strings.Join(config.Searches, " "), 2048)
	for i, domain := range config.Searches {
		c.require(domain != "", path.Child("searches").Index(i))
		c.format(path.Child("searches").Index(i), strings.TrimSuffix(domain, "."), validation.IsDNS1123SubdomainWithUnderscore)
	}
	for i, option := range config.Options {
		c.require(option.Name != "", path.Child("options").Index(i).Child("name"))
	}
}
