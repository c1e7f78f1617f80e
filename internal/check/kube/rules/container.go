package rules

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

type hostPort struct {
	protocol corev1.Protocol
	address  string
	port     int32
}

func (c *checker) containers(path *field.Path, spec *corev1.PodSpec, volumes map[string]bool) {
	names, hostPorts := map[string]bool{}, map[hostPort]bool{}
	for i := range spec.Containers {
		at, container := path.Child("containers").Index(i), &spec.Containers[i]
		c.container(at, container, names, volumes)
		c.containerPorts(at.Child("ports"), container.Ports, hostPorts)
		for j, port := range container.Ports {
			c.rejectIf(spec.HostNetwork && port.HostPort != 0 && port.HostPort != port.ContainerPort,
				at.Child("ports").Index(j).Child("hostPort"), "must equal containerPort when hostNetwork is true")
		}
	}
	for i := range spec.InitContainers {
		at, container := path.Child("initContainers").Index(i), &spec.InitContainers[i]
		c.container(at, container, names, volumes)
		// Init containers run one at a time, so their host ports can't conflict.
		c.containerPorts(at.Child("ports"), container.Ports, map[hostPort]bool{})
		if container.RestartPolicy != nil {
			c.oneOf(at.Child("restartPolicy"), string(*container.RestartPolicy), "Always", "Never", "OnFailure")
		} else {
			const reason = "can only be set on an init container whose restartPolicy is Always"
			c.rejectIf(container.Lifecycle != nil, at.Child("lifecycle"), reason)
			c.rejectIf(container.LivenessProbe != nil, at.Child("livenessProbe"), reason)
			c.rejectIf(container.ReadinessProbe != nil, at.Child("readinessProbe"), reason)
			c.rejectIf(container.StartupProbe != nil, at.Child("startupProbe"), reason)
		}
	}
}

func (c *checker) container(path *field.Path, container *corev1.Container, names, volumes map[string]bool) {
	c.format(path.Child("name"), container.Name, validation.IsDNS1123Label)
	unique(c, path.Child("name"), names, container.Name)
	c.require(container.Image != "", path.Child("image"))
	c.environment(path, container)
	c.resources(path.Child("resources"), container.Resources)
	resized := map[corev1.ResourceName]bool{}
	for i, policy := range container.ResizePolicy {
		// Until 1.33 the server drops the field.
		if at := path.Child("resizePolicy").Index(i); c.minor >= 33 {
			c.oneOf(at.Child("resourceName"), string(policy.ResourceName), "cpu", "memory")
			c.oneOf(at.Child("restartPolicy"), string(policy.RestartPolicy), "NotRequired", "RestartContainer")
			unique(c, at.Child("resourceName"), resized, policy.ResourceName)
		}
	}
	c.mounts(path, container, volumes)
	c.containerSecurity(path.Child("securityContext"), container.SecurityContext)

	c.probe(path.Child("livenessProbe"), container.LivenessProbe, true)
	c.probe(path.Child("startupProbe"), container.StartupProbe, true)
	c.probe(path.Child("readinessProbe"), container.ReadinessProbe, false)
	if container.Lifecycle != nil {
		c.hook(path.Child("lifecycle", "postStart"), container.Lifecycle.PostStart)
		c.hook(path.Child("lifecycle", "preStop"), container.Lifecycle.PreStop)
	}
}

func (c *checker) containerPorts(path *field.Path, ports []corev1.ContainerPort, hostPorts map[hostPort]bool) {
	names := map[string]bool{}
	for i, port := range ports {
		at := path.Index(i)
		c.format(at.Child("name"), port.Name, validation.IsValidPortName)
		unique(c, at.Child("name"), names, port.Name)
		c.port(at.Child("containerPort"), port.ContainerPort)
		if port.HostPort != 0 {
			c.port(at.Child("hostPort"), port.HostPort)
			unique(c, at.Child("hostPort"), hostPorts, hostPort{cmp.Or(port.Protocol, corev1.ProtocolTCP), port.HostIP, port.HostPort})
		}
	}
}

func (c *checker) portOrName(path *field.Path, port intstr.IntOrString) {
	if port.Type == intstr.String {
		c.reject(path, validation.IsValidPortName(port.StrVal)...)
	} else {
		c.port(path, port.IntVal)
	}
}

// restarts is true for liveness and startup probes, which have different rules from readiness probes.
func (c *checker) probe(path *field.Path, probe *corev1.Probe, restarts bool) {
	if probe == nil {
		return
	}
	c.rejectIf(count(probe.Exec != nil, probe.HTTPGet != nil, probe.TCPSocket != nil, probe.GRPC != nil) != 1,
		path, "must have exactly one of exec, httpGet, tcpSocket and grpc")
	c.action(path, probe.Exec, probe.HTTPGet, probe.TCPSocket)
	if probe.GRPC != nil {
		c.port(path.Child("grpc", "port"), probe.GRPC.Port)
	}
	atLeast(c, path.Child("initialDelaySeconds"), &probe.InitialDelaySeconds, 0)
	atLeast(c, path.Child("timeoutSeconds"), &probe.TimeoutSeconds, 0)
	atLeast(c, path.Child("periodSeconds"), &probe.PeriodSeconds, 0)
	atLeast(c, path.Child("successThreshold"), &probe.SuccessThreshold, 0)
	atLeast(c, path.Child("failureThreshold"), &probe.FailureThreshold, 0)
	atLeast(c, path.Child("terminationGracePeriodSeconds"), probe.TerminationGracePeriodSeconds, 1)
	c.rejectIf(restarts && probe.SuccessThreshold > 1, path.Child("successThreshold"), "must be 1")
	c.rejectIf(!restarts && probe.TerminationGracePeriodSeconds != nil, path.Child("terminationGracePeriodSeconds"), "cannot be set on a readiness probe")
}

func (c *checker) hook(path *field.Path, hook *corev1.LifecycleHandler) {
	if hook == nil {
		return
	}
	// A server that doesn't support the sleep action drops it, and drops the hook too if it has no other action.
	actions := count(hook.Exec != nil, hook.HTTPGet != nil, hook.TCPSocket != nil)
	c.rejectIf(actions > 1 || actions == 0 && hook.Sleep == nil, path, "must have exactly one of exec, httpGet, tcpSocket and sleep")
	c.action(path, hook.Exec, hook.HTTPGet, hook.TCPSocket)
}

func (c *checker) action(path *field.Path, exec *corev1.ExecAction, get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
	if exec != nil {
		c.require(len(exec.Command) > 0, path.Child("exec", "command"))
	}
	if get != nil {
		c.portOrName(path.Child("httpGet", "port"), get.Port)
		for i, header := range get.HTTPHeaders {
			c.format(path.Child("httpGet", "httpHeaders").Index(i).Child("name"), header.Name, validation.IsHTTPHeaderName)
		}
	}
	if socket != nil {
		c.portOrName(path.Child("tcpSocket", "port"), socket.Port)
	}
}

func (c *checker) mounts(path *field.Path, container *corev1.Container, volumes map[string]bool) {
	const unknown = "names none of the pod's volumes"
	privileged := container.SecurityContext != nil && ptr.Deref(container.SecurityContext.Privileged, false)
	paths := map[string]bool{}
	for i, mount := range container.VolumeMounts {
		at := path.Child("volumeMounts").Index(i)
		c.rejectIf(mount.Name != "" && !volumes[mount.Name], at.Child("name"), unknown)
		unique(c, at.Child("mountPath"), paths, mount.MountPath)
		c.relativePath(at.Child("subPath"), mount.SubPath)
		c.relativePath(at.Child("subPathExpr"), mount.SubPathExpr)
		c.rejectIf(mount.SubPath != "" && mount.SubPathExpr != "", at.Child("subPathExpr"), "cannot be set together with subPath")
		c.rejectIf(ptr.Deref(mount.MountPropagation, "") == corev1.MountPropagationBidirectional && !privileged,
			at.Child("mountPropagation"), "can only be Bidirectional in a privileged container")
	}
	for i, device := range container.VolumeDevices {
		at := path.Child("volumeDevices").Index(i)
		c.rejectIf(device.Name != "" && !volumes[device.Name], at.Child("name"), unknown)
		unique(c, at.Child("devicePath"), paths, device.DevicePath)
	}
}

func (c *checker) environment(path *field.Path, container *corev1.Container) {
	nameRule := validation.IsRelaxedEnvVarName
	if c.minor < 32 {
		nameRule = validation.IsEnvVarName
	}
	for i, variable := range container.Env {
		at := path.Child("env").Index(i)
		c.format(at.Child("name"), variable.Name, nameRule)
		if variable.ValueFrom != nil {
			c.rejectIf(variable.Value != "", at.Child("valueFrom"), "cannot be set together with value")
			c.valueFrom(at.Child("valueFrom"), variable.ValueFrom)
		}
	}
	for i, source := range container.EnvFrom {
		at := path.Child("envFrom").Index(i)
		c.format(at.Child("prefix"), source.Prefix, nameRule)
		c.rejectIf(count(source.ConfigMapRef != nil, source.SecretRef != nil) != 1, at, "must have exactly one of configMapRef and secretRef")
		if source.ConfigMapRef != nil {
			c.envSourceName(at.Child("configMapRef", "name"), source.ConfigMapRef.Name)
		}
		if source.SecretRef != nil {
			c.envSourceName(at.Child("secretRef", "name"), source.SecretRef.Name)
		}
	}
}

func (c *checker) envSourceName(path *field.Path, name string) {
	c.require(name != "", path)
	// The server validates this name as a prefix, so it may end in a dash.
	c.format(path, name, func(name string) []string { return subdomainUpTo(validation.DNS1123SubdomainMaxLength)(name, true) })
}

func (c *checker) valueFrom(path *field.Path, source *corev1.EnvVarSource) {
	sources := count(source.FieldRef != nil, source.ResourceFieldRef != nil, source.ConfigMapKeyRef != nil, source.SecretKeyRef != nil)
	c.rejectIf(sources > 1 || sources == 0 && source.FileKeyRef == nil, path, "must have exactly one source")
	if ref := source.FieldRef; ref != nil {
		c.podField(path.Child("fieldRef"), ref, "spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
	}
	if ref := source.ResourceFieldRef; ref != nil {
		c.resourceField(path.Child("resourceFieldRef", "resource"), ref.Resource)
	}
	if ref := source.ConfigMapKeyRef; ref != nil {
		c.keyReference(path.Child("configMapKeyRef"), ref.Name, ref.Key)
	}
	if ref := source.SecretKeyRef; ref != nil {
		c.keyReference(path.Child("secretKeyRef"), ref.Name, ref.Key)
	}
}

func (c *checker) keyReference(path *field.Path, name, key string) {
	c.require(name != "", path.Child("name"))
	c.format(path.Child("name"), name, validation.IsDNS1123Subdomain)
	c.format(path.Child("key"), key, validation.IsConfigMapKey)
}

func (c *checker) podField(path *field.Path, ref *corev1.ObjectFieldSelector, alsoAllowed ...string) {
	c.oneOf(path.Child("apiVersion"), ref.APIVersion, "v1")
	subscripted := strings.HasSuffix(ref.FieldPath, "']") &&
		(strings.HasPrefix(ref.FieldPath, "metadata.labels['") || strings.HasPrefix(ref.FieldPath, "metadata.annotations['"))
	// spec.host is an old name for spec.nodeName.
	if !subscripted && ref.FieldPath != "spec.host" {
		c.oneOf(path.Child("fieldPath"), ref.FieldPath, slices.Concat([]string{"metadata.name", "metadata.namespace", "metadata.uid"}, alsoAllowed)...)
	}
}

func (c *checker) resourceField(path *field.Path, name string) {
	if !strings.HasPrefix(name, "limits.hugepages-") && !strings.HasPrefix(name, "requests.hugepages-") {
		c.oneOf(path, name, "limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage")
	}
}
