package rules

import (
	"fmt"
	pathpkg "path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (c *checker) persistentVolumeClaim(claim *corev1.PersistentVolumeClaim) {
	spec := &claim.Spec
	// The server drops a dataSource that stands alone, unless it is a claim or a snapshot.
	if source := spec.DataSource; source != nil && (spec.DataSourceRef == nil || isCrossNamespace(spec.DataSourceRef)) &&
		!slices.Contains([]string{"/PersistentVolumeClaim", "snapshot.storage.k8s.io/VolumeSnapshot"}, ptr.Deref(source.APIGroup, "")+"/"+source.Kind) {
		spec.DataSource = nil
	}
	if isCrossNamespace(spec.DataSourceRef) {
		spec.DataSourceRef = nil
	}
	c.claimSpec(specPath(), spec)
}

func isCrossNamespace(ref *corev1.TypedObjectReference) bool {
	return ref != nil && ptr.Deref(ref.Namespace, "") != ""
}

func (c *checker) claimSpec(path *field.Path, spec *corev1.PersistentVolumeClaimSpec) {
	c.accessModes(path.Child("accessModes"), spec.AccessModes)
	c.storageSize(path.Child("resources", "requests"), spec.Resources.Requests)
	c.selector(path.Child("selector"), spec.Selector)
	c.format(path.Child("storageClassName"), ptr.Deref(spec.StorageClassName, ""), validation.IsDNS1123Subdomain)
	if c.minor >= 34 {
		c.format(path.Child("volumeAttributesClassName"), ptr.Deref(spec.VolumeAttributesClassName, ""), validation.IsDNS1123Subdomain)
	}
	source, ref := spec.DataSource, spec.DataSourceRef
	if source != nil {
		c.dataSource(path.Child("dataSource"), source.APIGroup, source.Kind, source.Name)
	}
	if ref != nil {
		c.dataSource(path.Child("dataSourceRef"), ref.APIGroup, ref.Kind, ref.Name)
	}
	if source != nil && ref != nil {
		c.rejectIf(!ptr.Equal(source.APIGroup, ref.APIGroup) || source.Kind != ref.Kind || source.Name != ref.Name, path.Child("dataSource"), "must agree with dataSourceRef")
	}
}

func (c *checker) dataSource(path *field.Path, apiGroup *string, kind, name string) {
	group := ptr.Deref(apiGroup, "")
	c.require(name != "", path.Child("name"))
	c.require(kind != "", path.Child("kind"))
	c.format(path.Child("apiGroup"), group, validation.IsDNS1123Subdomain)
	c.rejectIf(group == "" && kind != "" && kind != "PersistentVolumeClaim", path.Child("kind"), "must be PersistentVolumeClaim unless apiGroup is set")
}

func (c *checker) accessModes(path *field.Path, modes []corev1.PersistentVolumeAccessMode) {
	c.require(len(modes) > 0, path)
	exclusive := slices.Contains(modes, corev1.ReadWriteOncePod)
	shared := slices.ContainsFunc(modes, func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadWriteOncePod })
	c.rejectIf(exclusive && shared, path, "cannot have ReadWriteOncePod together with other modes")
}

func (c *checker) storageSize(path *field.Path, list corev1.ResourceList) {
	size, present := list[corev1.ResourceStorage]
	c.require(present, path.Key("storage"))
	c.rejectIf(present && size.Sign() <= 0, path.Key("storage"), "must be greater than 0")
}

func (c *checker) persistentVolume(volume *corev1.PersistentVolume) {
	path, spec := specPath(), &volume.Spec
	c.accessModes(path.Child("accessModes"), spec.AccessModes)
	c.storageSize(path.Child("capacity"), spec.Capacity)
	c.rejectIf(len(spec.Capacity) > 1, path.Child("capacity"), "can only have storage")
	c.rejectIf(countSetFields(&spec.PersistentVolumeSource) != 1, path, "must have exactly one source")
	c.format(path.Child("storageClassName"), spec.StorageClassName, validation.IsDNS1123Subdomain)
	c.rejectIf(spec.Local != nil && spec.NodeAffinity == nil, path.Child("nodeAffinity"), "must be set for a local volume")
	if spec.NodeAffinity != nil {
		c.require(spec.NodeAffinity.Required != nil, path.Child("nodeAffinity", "required"))
		c.nodeSelector(path.Child("nodeAffinity", "required"), spec.NodeAffinity.Required)
	}
	if c.minor >= 34 && spec.VolumeAttributesClassName != nil {
		c.requireFormat(path.Child("volumeAttributesClassName"), *spec.VolumeAttributesClassName, validation.IsDNS1123Subdomain)
		c.rejectIf(spec.CSI == nil, path.Child("volumeAttributesClassName"), "can only be set on a csi volume")
	}
	c.rejectIf(spec.HostPath != nil && pathpkg.Clean(spec.HostPath.Path) == "/" && spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRecycle,
		path.Child("persistentVolumeReclaimPolicy"), "cannot be Recycle for the host's root folder")
	c.persistentSource(path, &spec.PersistentVolumeSource)
}

func (c *checker) persistentSource(path *field.Path, source *corev1.PersistentVolumeSource) {
	disk := &corev1.VolumeSource{
		HostPath: source.HostPath, NFS: source.NFS, FC: source.FC,
		AWSElasticBlockStore: source.AWSElasticBlockStore, GCEPersistentDisk: source.GCEPersistentDisk, AzureDisk: source.AzureDisk,
	}
	if iscsi := source.ISCSI; iscsi != nil {
		disk.ISCSI = &corev1.ISCSIVolumeSource{IQN: iscsi.IQN, Lun: iscsi.Lun, InitiatorName: iscsi.InitiatorName}
		if iscsi.SecretRef == nil {
			disk.ISCSI.DiscoveryCHAPAuth, disk.ISCSI.SessionCHAPAuth = iscsi.DiscoveryCHAPAuth, iscsi.SessionCHAPAuth
		}
	}
	c.diskSource(path, disk)
	if source.Local != nil {
		c.noParentSegments(path.Child("local", "path"), source.Local.Path)
	}
	if csi := source.CSI; csi != nil {
		c.format(path.Child("csi", "driver"), csi.Driver, isDriverName)
		for name, ref := range map[string]*corev1.SecretReference{
			"controllerPublishSecretRef": csi.ControllerPublishSecretRef, "controllerExpandSecretRef": csi.ControllerExpandSecretRef,
			"nodePublishSecretRef": csi.NodePublishSecretRef, "nodeExpandSecretRef": csi.NodeExpandSecretRef,
		} {
			if ref != nil {
				c.requireFormat(path.Child("csi", name, "name"), ref.Name, validation.IsDNS1123Subdomain)
				c.requireFormat(path.Child("csi", name, "namespace"), ref.Namespace, validation.IsDNS1123Label)
			}
		}
	}
}

func (c *checker) storageClass(class *storagev1.StorageClass) {
	c.format(field.NewPath("provisioner"), strings.ToLower(class.Provisioner), validation.IsQualifiedName)
	c.rejectIf(ptr.Deref(class.ReclaimPolicy, "") == corev1.PersistentVolumeReclaimRecycle, field.NewPath("reclaimPolicy"), "must be Delete or Retain")
	c.parameters(class.Parameters)
	terms := map[string]bool{}
	for i, term := range class.AllowedTopologies {
		path := field.NewPath("allowedTopologies").Index(i).Child("matchLabelExpressions")
		c.require(len(term.MatchLabelExpressions) > 0, path)
		keys, values := map[string]bool{}, map[string][]string{}
		for j, requirement := range term.MatchLabelExpressions {
			c.format(path.Index(j).Child("key"), requirement.Key, validation.IsQualifiedName)
			unique(c, path.Index(j).Child("key"), keys, requirement.Key)
			distinct(c, path.Index(j).Child("values"), requirement.Values)
			values[requirement.Key] = slices.Sorted(slices.Values(requirement.Values))
		}
		unique(c, path, terms, fmt.Sprintf("%q", values))
	}
}

func (c *checker) volumeAttributesClass(class *storagev1.VolumeAttributesClass) {
	c.format(field.NewPath("driverName"), strings.ToLower(class.DriverName), validation.IsQualifiedName)
	c.require(len(class.Parameters) > 0, field.NewPath("parameters"))
	c.parameters(class.Parameters)
}

func (c *checker) parameters(parameters map[string]string) {
	_, hasEmptyKey := parameters[""]
	c.rejectIf(hasEmptyKey, field.NewPath("parameters"), "cannot have an empty key")
	c.maxItems(field.NewPath("parameters"), len(parameters), 512)
}

func (c *checker) storageCapacity(capacity *storagev1.CSIStorageCapacity) {
	c.format(field.NewPath("storageClassName"), capacity.StorageClassName, validation.IsDNS1123Subdomain)
	c.selector(field.NewPath("nodeTopology"), capacity.NodeTopology)
	c.rejectIf(capacity.Capacity != nil && capacity.Capacity.Sign() < 0, field.NewPath("capacity"), "must not be negative")
}

func (c *checker) csiDriver(driver *storagev1.CSIDriver) {
	oneOfIfSet(c, specPath().Child("fsGroupPolicy"), driver.Spec.FSGroupPolicy, "File", "None", "ReadWriteOnceWithFSType")
	audiences := map[string]bool{}
	for i, request := range driver.Spec.TokenRequests {
		at := specPath().Child("tokenRequests").Index(i)
		unique(c, at.Child("audience"), audiences, strconv.Quote(request.Audience))
		between(c, at.Child("expirationSeconds"), request.ExpirationSeconds, 600, 1<<32)
	}
	for i, mode := range driver.Spec.VolumeLifecycleModes {
		c.oneOf(specPath().Child("volumeLifecycleModes").Index(i), string(mode), "Ephemeral", "Persistent")
	}
}
