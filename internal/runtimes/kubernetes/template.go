package kubernetes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

const (
	workerContainer  = "worker"
	installContainer = "install"
	// The NetworkPolicy selects by networkLabel.
	networkLabel = "sluice.run/network"
	nobody       = int64(65532)
	// binFolder is where Sluice is installed in an image that doesn't contain it.
	binFolder = "/.sluice"
)

// program returns the command that starts Sluice in c.
func program(c runtimes.Container) string {
	if _, setsPath := c.Env["PATH"]; c.Image != "" || setsPath {
		return binFolder + "/sluice"
	}
	return "sluice"
}

// template returns the Pod template for c. It meets the restricted Pod Security Standard.
func (r *Runtime) template(c runtimes.Container) (corev1.PodTemplateSpec, error) {
	main := container(workerContainer, cmp.Or(c.Image, r.Image), c, program(c), "pod", "wait")
	main.Env, main.VolumeMounts = environment(c.Env), []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}}
	spec := corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64(1)),
		NodeSelector:                  map[string]string{corev1.LabelOSStable: "linux"},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(nobody), RunAsGroup: new(nobody),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Volumes: []corev1.Volume{emptyVolume("tmp")},
	}
	installs := strings.HasPrefix(program(c), binFolder)
	if installs {
		install := container(installContainer, r.Image, c, "sluice", "pod", "install", program(c))
		install.VolumeMounts = []corev1.VolumeMount{{Name: "bin", MountPath: binFolder}}
		main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: "bin", MountPath: binFolder, ReadOnly: true})
		spec.InitContainers, spec.Volumes = []corev1.Container{install}, append(spec.Volumes, emptyVolume("bin"))
	}
	spec.Containers = []corev1.Container{main}
	labels := map[string]string{"app.kubernetes.io/name": "sluice-worker", networkLabel: strconv.FormatBool(c.Network)}
	template, err := patched(corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec}, r.Patch)
	if err != nil {
		return template, fmt.Errorf("the file that SLUICE_KUBE_POD names is not a patch to a Pod template: %w", err)
	}
	if !installs {
		// The same patch applies to every Pod, so it could add an init container without an image to this one.
		template.Spec.InitContainers = slices.DeleteFunc(template.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == installContainer })
	}
	return template, nil
}

func container(name, image string, c runtimes.Container, command ...string) corev1.Container {
	return corev1.Container{
		Name: name, Image: image, Command: command, Resources: resources(c),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// resources requests what the container block sets, or by default about what one render uses.
func resources(c runtimes.Container) corev1.ResourceRequirements {
	bytes := func(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }
	cpu := *resource.NewMilliQuantity(int64(math.Ceil(cmp.Or(c.CPUs, 0.25)*1000)), resource.DecimalSI)
	needs := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceMemory: bytes(cmp.Or(c.Memory, 256<<20)), corev1.ResourceCPU: cpu},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: bytes(cmp.Or(c.Memory, worker.DefaultMemory))},
	}
	if c.CPUs > 0 {
		needs.Limits[corev1.ResourceCPU] = cpu
	}
	return needs
}

func environment(env map[string]string) (variables []corev1.EnvVar) {
	values := map[string]string{"HOME": "/tmp"}
	maps.Copy(values, env)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		// The kubelet would expand $(NAME).
		variables = append(variables, corev1.EnvVar{Name: name, Value: strings.ReplaceAll(values[name], "$", "$$")})
	}
	return variables
}

func emptyVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

func patched(template corev1.PodTemplateSpec, patch []byte) (result corev1.PodTemplateSpec, err error) {
	if patch, err = yaml.YAMLToJSONStrict(patch); err != nil || string(patch) == "null" {
		return template, err
	}
	original, err := json.Marshal(template)
	if err != nil {
		return result, err
	}
	merged, err := strategicpatch.StrategicMergePatch(original, patch, template)
	if err != nil {
		return result, err
	}
	err = yaml.UnmarshalStrict(merged, &result)
	return result, err
}
