package update

import (
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// setDefaults gives an object the defaults of Kubernetes 1.minor that matter to an immutable field or a pod template. They follow
// the defaults.go files of k8s.io/kubernetes.
func setDefaults(object any, minor int) {
	// This is not done to a template of a claim.
	if claim, ok := object.(*corev1.PersistentVolumeClaim); ok {
		defaultDataSource(&claim.Spec)
	}
	walk(reflect.ValueOf(object), func(part any) {
		defaultObject(part)
		defaultPodPart(part)
		defaultVolume(part)
		dropGated(part, minor)
	})
}

// walk passes a pointer to each struct to visit, parents first.
func walk(value reflect.Value, visit func(any)) {
	switch kind := value.Kind(); {
	case kind == reflect.Pointer && !value.IsNil():
		walk(value.Elem(), visit)
	case kind == reflect.Slice && value.Type().Elem().Kind() == reflect.Struct:
		for i := range value.Len() {
			walk(value.Index(i), visit)
		}
	case kind == reflect.Struct && value.CanSet():
		visit(value.Addr().Interface())
		for i := range value.NumField() {
			walk(value.Field(i), visit)
		}
	}
}

func setDefault[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

func defaultObject(part any) {
	switch v := part.(type) {
	case *appsv1.DeploymentStrategy:
		if setDefault(&v.Type, appsv1.RollingUpdateDeploymentStrategyType); v.Type == appsv1.RollingUpdateDeploymentStrategyType {
			setDefault(&v.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		}
	case *appsv1.StatefulSetSpec:
		setDefault(&v.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
		if v.UpdateStrategy.Type == "" {
			v.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
			setDefault(&v.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
		}
		for i := range v.VolumeClaimTemplates {
			claim := &v.VolumeClaimTemplates[i]
			claim.APIVersion, claim.Kind = "v1", "PersistentVolumeClaim"
			setDefault(&claim.Status.Phase, corev1.ClaimPending)
		}
	case *batchv1.JobSpec:
		if v.Parallelism == nil {
			v.Parallelism = new(int32(1))
			setDefault(&v.Completions, new(int32(1)))
		}
		setDefault(&v.CompletionMode, new(batchv1.NonIndexedCompletion))
	case *batchv1.PodFailurePolicyOnPodConditionsPattern:
		setDefault(&v.Status, corev1.ConditionTrue)
	case *corev1.Pod:
		defaultPod(&v.Spec)
	case *corev1.PersistentVolumeClaimSpec:
		setDefault(&v.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	case *corev1.PersistentVolumeSpec:
		setDefault(&v.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	case *corev1.Secret:
		setDefault(&v.Type, corev1.SecretTypeOpaque)
		if v.Data == nil {
			v.Data = map[string][]byte{}
		}
		for key, value := range v.StringData {
			v.Data[key] = []byte(value)
		}
		v.StringData = nil
	case *corev1.ServiceSpec:
		setDefault(&v.Type, corev1.ServiceTypeClusterIP)
	case *rbacv1.RoleRef:
		setDefault(&v.APIGroup, rbacv1.GroupName)
	case *resourcev1.ExactDeviceRequest:
		defaultAllocation(&v.AllocationMode, &v.Count)
	case *resourcev1.DeviceSubRequest:
		defaultAllocation(&v.AllocationMode, &v.Count)
	case *resourcev1.DeviceToleration:
		setDefault(&v.Operator, resourcev1.DeviceTolerationOpEqual)
	case *schedulingv1.PriorityClass:
		setDefault(&v.PreemptionPolicy, new(corev1.PreemptLowerPriority))
	case *storagev1.StorageClass:
		setDefault(&v.ReclaimPolicy, new(corev1.PersistentVolumeReclaimDelete))
		setDefault(&v.VolumeBindingMode, new(storagev1.VolumeBindingImmediate))
	case *storagev1.CSIDriverSpec:
		setDefault(&v.AttachRequired, new(true))
		setDefault(&v.FSGroupPolicy, new(storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy))
		if len(v.VolumeLifecycleModes) == 0 {
			v.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
		}
	}
}

func defaultAllocation(mode *resourcev1.DeviceAllocationMode, count *int64) {
	if setDefault(mode, resourcev1.DeviceAllocationModeExactCount); *mode == resourcev1.DeviceAllocationModeExactCount {
		setDefault(count, 1)
	}
}

// defaultDataSource fills in whichever of a claim's two fields for its source is missing.
func defaultDataSource(spec *corev1.PersistentVolumeClaimSpec) {
	source, ref := spec.DataSource, spec.DataSourceRef
	switch {
	case source == nil && ref != nil && ptr.Deref(ref.Namespace, "") == "":
		spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
	case source == nil || ref != nil:
	case source.Kind == "PersistentVolumeClaim" || source.Kind == "VolumeSnapshot":
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
	default:
		// The older field is dropped if it names any other kind.
		spec.DataSource = nil
	}
}

// defaultPod sets what a Pod gets, but a template doesn't.
func defaultPod(spec *corev1.PodSpec) {
	setDefault(&spec.EnableServiceLinks, new(corev1.DefaultEnableServiceLinks))
	setDefault(&spec.DeprecatedServiceAccount, "default")
	eachContainer(spec, func(container *corev1.Container) {
		for name, limit := range container.Resources.Limits {
			if container.Resources.Requests == nil {
				container.Resources.Requests = corev1.ResourceList{}
			}
			if _, isSet := container.Resources.Requests[name]; !isSet {
				container.Resources.Requests[name] = limit
			}
		}
		for i := range container.Ports {
			if spec.HostNetwork {
				setDefault(&container.Ports[i].HostPort, container.Ports[i].ContainerPort)
			}
		}
	})
}

func defaultPodPart(part any) {
	switch v := part.(type) {
	case *corev1.PodSpec:
		setDefault(&v.DNSPolicy, corev1.DNSClusterFirst)
		setDefault(&v.RestartPolicy, corev1.RestartPolicyAlways)
		setDefault(&v.SecurityContext, &corev1.PodSecurityContext{})
		setDefault(&v.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
		setDefault(&v.SchedulerName, corev1.DefaultSchedulerName)
		setDefault(&v.ServiceAccountName, v.DeprecatedServiceAccount)
		v.DeprecatedServiceAccount = v.ServiceAccountName
	case *corev1.Container:
		setDefault(&v.ImagePullPolicy, pullPolicy(v.Image))
		setDefault(&v.TerminationMessagePath, corev1.TerminationMessagePathDefault)
		setDefault(&v.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	case *corev1.ContainerPort:
		setDefault(&v.Protocol, corev1.ProtocolTCP)
	case *corev1.Probe:
		setDefault(&v.TimeoutSeconds, 1)
		setDefault(&v.PeriodSeconds, 10)
		setDefault(&v.SuccessThreshold, 1)
		setDefault(&v.FailureThreshold, 3)
	case *corev1.HTTPGetAction:
		setDefault(&v.Path, "/")
		setDefault(&v.Scheme, corev1.URISchemeHTTP)
	case *corev1.GRPCAction:
		setDefault(&v.Service, new(""))
	case *corev1.ObjectFieldSelector:
		setDefault(&v.APIVersion, "v1")
	case *corev1.FileKeySelector:
		setDefault(&v.Optional, new(false))
	case *corev1.ResourceRequirements:
		roundUp(v.Limits, v.Requests)
	case *corev1.VolumeResourceRequirements:
		roundUp(v.Limits, v.Requests)
	}
}

// pullPolicy is Always for the tag latest, which an image without a tag or a digest has too.
func pullPolicy(image string) corev1.PullPolicy {
	name, _, hasDigest := strings.Cut(image, "@")
	_, tag, hasTag := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
	if tag == "latest" || !hasTag && !hasDigest {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func roundUp(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, quantity := range list {
			quantity.RoundUp(resource.Milli)
			list[name] = quantity
		}
	}
}

func defaultVolume(part any) {
	const mode = corev1.SecretVolumeSourceDefaultMode
	switch v := part.(type) {
	case *corev1.VolumeSource:
		if ptr.AllPtrFieldsNil(v) {
			v.EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
	case *corev1.SecretVolumeSource:
		setDefault(&v.DefaultMode, new(mode))
	case *corev1.ConfigMapVolumeSource:
		setDefault(&v.DefaultMode, new(mode))
	case *corev1.DownwardAPIVolumeSource:
		setDefault(&v.DefaultMode, new(mode))
	case *corev1.ProjectedVolumeSource:
		setDefault(&v.DefaultMode, new(mode))
	case *corev1.ServiceAccountTokenProjection:
		setDefault(&v.ExpirationSeconds, new(int64(3600)))
	case *corev1.HostPathVolumeSource:
		setDefault(&v.Type, new(corev1.HostPathUnset))
	case *corev1.ImageVolumeSource:
		setDefault(&v.PullPolicy, pullPolicy(v.Reference))
	case *corev1.ISCSIVolumeSource:
		setDefault(&v.ISCSIInterface, "default")
	case *corev1.ISCSIPersistentVolumeSource:
		setDefault(&v.ISCSIInterface, "default")
	case *corev1.RBDVolumeSource:
		defaultRBD(&v.RBDPool, &v.RadosUser, &v.Keyring)
	case *corev1.RBDPersistentVolumeSource:
		defaultRBD(&v.RBDPool, &v.RadosUser, &v.Keyring)
	case *corev1.ScaleIOVolumeSource:
		setDefault(&v.StorageMode, "ThinProvisioned")
		setDefault(&v.FSType, "xfs")
	case *corev1.ScaleIOPersistentVolumeSource:
		setDefault(&v.StorageMode, "ThinProvisioned")
		setDefault(&v.FSType, "xfs")
	case *corev1.AzureDiskVolumeSource:
		setDefault(&v.CachingMode, new(corev1.AzureDataDiskCachingReadWrite))
		setDefault(&v.Kind, new(corev1.AzureSharedBlobDisk))
		setDefault(&v.FSType, new("ext4"))
		setDefault(&v.ReadOnly, new(false))
	}
}

func defaultRBD(pool, user, keyring *string) {
	setDefault(pool, "rbd")
	setDefault(user, "admin")
	setDefault(keyring, "/etc/ceph/keyring")
}

// dropGated clears the fields that a server drops, because their feature gates are off by default in its version.
func dropGated(part any, minor int) {
	switch v := part.(type) {
	case *corev1.PodSpec:
		dropBefore(33, minor, &v.HostUsers)
		dropBefore(34, minor, &v.Resources)
		dropBefore(34, minor, &v.ResourceClaims)
		dropBefore(35, minor, &v.HostnameOverride)
	case *corev1.PodSecurityContext:
		dropBefore(30, minor, &v.AppArmorProfile)
		dropBefore(33, minor, &v.SupplementalGroupsPolicy)
		dropBefore(33, minor, &v.SELinuxChangePolicy)
	case *corev1.Container:
		dropBefore(33, minor, &v.ResizePolicy)
		dropBefore(34, minor, &v.Resources.Claims)
		dropBefore(35, minor, &v.RestartPolicyRules)
	case *corev1.SecurityContext:
		dropBefore(30, minor, &v.AppArmorProfile)
		dropBefore(33, minor, &v.ProcMount)
	case *corev1.VolumeMount:
		dropBefore(31, minor, &v.RecursiveReadOnly)
	case *corev1.PodAffinityTerm:
		dropBefore(31, minor, &v.MatchLabelKeys)
		dropBefore(31, minor, &v.MismatchLabelKeys)
	case *corev1.Lifecycle:
		v.StopSignal = nil
	}
}

func dropBefore[T any](since, minor int, field *T) {
	if minor < since {
		var zero T
		*field = zero
	}
}
