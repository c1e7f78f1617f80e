package rules

import (
	"cmp"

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

func (c *checker) containers(spec podSpec, volumes volumeSources) {
	path := spec.path
	names, hostPorts := map[string]bool{}, map[hostPort]bool{}
	for i := range spec.Containers {
		at, container := path.Child("containers").Index(i), &spec.Containers[i]
		for j, port := range container.Ports {
			if spec.isPod && spec.HostNetwork {
				container.Ports[j].HostPort = cmp.Or(port.HostPort, port.ContainerPort)
			}
		}
		c.container(at, container, spec, names, volumes)
		c.containerPorts(at.Child("ports"), container.Ports, hostPorts)
		c.rejectIf(container.RestartPolicy != nil && c.minor < 34, at.Child("restartPolicy"), "can only be set on an init container")
		for j, port := range container.Ports {
			c.rejectIf(spec.HostNetwork && port.HostPort != 0 && port.HostPort != port.ContainerPort,
				at.Child("ports").Index(j).Child("hostPort"), "must equal containerPort when hostNetwork is true")
		}
	}
	for i := range spec.InitContainers {
		at, container := path.Child("initContainers").Index(i), &spec.InitContainers[i]
		c.container(at, container, spec, names, volumes)
		// Init containers run one at a time, so their host ports can't conflict.
		c.containerPorts(at.Child("ports"), container.Ports, map[hostPort]bool{})
		policy := ptr.Deref(container.RestartPolicy, "")
		// 1.34 drops any other policy, and later versions allow these.
		if c.minor != 34 {
			c.oneOf(at.Child("restartPolicy"), string(policy), "Always", "Never", "OnFailure")
		}
		if policy != corev1.ContainerRestartPolicyAlways {
			c.rejectIf(c.minor < 34 && (policy == "Never" || policy == "OnFailure"), at.Child("restartPolicy"), "can only be Always")
			const reason = "can only be set on an init container whose restartPolicy is Always"
			c.rejectIf(container.Lifecycle != nil, at.Child("lifecycle"), reason)
			c.rejectIf(container.LivenessProbe != nil, at.Child("livenessProbe"), reason)
			c.rejectIf(container.ReadinessProbe != nil, at.Child("readinessProbe"), reason)
			c.rejectIf(container.StartupProbe != nil, at.Child("startupProbe"), reason)
		}
	}
}

func (c *checker) container(path *field.Path, container *corev1.Container, pod podSpec, names map[string]bool, volumes volumeSources) {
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
			c.rejectIf(pod.RestartPolicy == corev1.RestartPolicyNever && policy.RestartPolicy == corev1.RestartContainer,
				at.Child("restartPolicy"), "must be NotRequired when the pod's restartPolicy is Never")
		}
	}
	c.mounts(path, container, volumes)

	c.probe(path.Child("livenessProbe"), container.LivenessProbe, true)
	c.probe(path.Child("startupProbe"), container.StartupProbe, true)
	c.probe(path.Child("readinessProbe"), container.ReadinessProbe, false)
	if container.Lifecycle != nil {
		c.hook(path.Child("lifecycle", "postStart"), container.Lifecycle.PostStart, pod)
		c.hook(path.Child("lifecycle", "preStop"), container.Lifecycle.PreStop, pod)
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

func (c *checker) hook(path *field.Path, hook *corev1.LifecycleHandler, pod podSpec) {
	if hook == nil {
		return
	}
	// Before 1.30 the server drops the sleep action, and drops the hook too if it has no other action.
	sleeps := hook.Sleep != nil && c.minor >= 30
	actions := count(hook.Exec != nil, hook.HTTPGet != nil, hook.TCPSocket != nil, sleeps)
	c.rejectIf(actions > 1 || actions == 0 && hook.Sleep == nil, path, "must have exactly one of exec, httpGet, tcpSocket and sleep")
	c.action(path, hook.Exec, hook.HTTPGet, hook.TCPSocket)
	if sleeps {
		at, gracePeriod := path.Child("sleep", "seconds"), ptr.Deref(pod.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
		if gracePeriod < 0 && pod.isPod {
			gracePeriod = 1
		}
		// From 1.32, a feature gate allows 0.
		atLeast(c, at, &hook.Sleep.Seconds, int64(count(c.minor < 32)))
		c.rejectIf(hook.Sleep.Seconds > gracePeriod, at, "must not exceed terminationGracePeriodSeconds, which is 30 by default")
	}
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

func (c *checker) mounts(path *field.Path, container *corev1.Container, volumes volumeSources) {
	const unknown = "names none of the pod's volumes"
	privileged := container.SecurityContext != nil && ptr.Deref(container.SecurityContext.Privileged, false)
	paths, names := map[string]bool{}, map[string]bool{}
	for i, mount := range container.VolumeMounts {
		at := path.Child("volumeMounts").Index(i)
		names[mount.Name] = true
		c.rejectIf(mount.Name != "" && volumes[mount.Name] == nil, at.Child("name"), unknown)
		unique(c, at.Child("mountPath"), paths, mount.MountPath)
		c.relativePath(at.Child("subPath"), mount.SubPath)
		c.relativePath(at.Child("subPathExpr"), mount.SubPathExpr)
		c.rejectIf(mount.SubPath != "" && mount.SubPathExpr != "", at.Child("subPathExpr"), "cannot be set together with subPath")
		c.rejectIf(ptr.Deref(mount.MountPropagation, "") == corev1.MountPropagationBidirectional && !privileged,
			at.Child("mountPropagation"), "can only be Bidirectional in a privileged container")
		if mode := mount.RecursiveReadOnly; mode != nil && *mode != corev1.RecursiveReadOnlyDisabled && c.minor >= 31 {
			oneOfIfSet(c, at.Child("recursiveReadOnly"), mode, "Disabled", "Enabled", "IfPossible")
			c.rejectIf(!mount.ReadOnly || ptr.Deref(mount.MountPropagation, corev1.MountPropagationNone) != corev1.MountPropagationNone,
				at.Child("recursiveReadOnly"), "can only be set when readOnly is true and mountPropagation is None")
		}
	}
	for i, device := range container.VolumeDevices {
		at := path.Child("volumeDevices").Index(i)
		source := volumes[device.Name]
		c.rejectIf(device.Name != "" && source == nil, at.Child("name"), unknown)
		c.rejectIf(source != nil && source.PersistentVolumeClaim == nil && source.Ephemeral == nil, at.Child("name"), "must name a persistentVolumeClaim or ephemeral volume")
		unique(c, at.Child("name"), names, device.Name)
		c.noParentSegments(at.Child("devicePath"), device.DevicePath)
		unique(c, at.Child("devicePath"), paths, device.DevicePath)
	}
}
