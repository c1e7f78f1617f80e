package rules

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// volumes returns the names that a container may mount.
func (c *checker) volumes(path *field.Path, volumes []corev1.Volume, claims []string) map[string]bool {
	names := map[string]bool{}
	for i := range volumes {
		at, volume := path.Index(i), &volumes[i]
		// A StatefulSet's claim replaces the volume with the same name.
		if slices.Contains(claims, volume.Name) {
			continue
		}
		c.format(at.Child("name"), volume.Name, validation.IsDNS1123Label)
		unique(c, at.Child("name"), names, volume.Name)
		c.volumeSource(at, &volume.VolumeSource)
	}
	for _, claim := range claims {
		names[claim] = true
	}
	return names
}

// countSetFields counts the pointer fields of a struct that are not nil.
func countSetFields[T any](union *T) int {
	n := 0
	value := reflect.ValueOf(union).Elem()
	for i := range value.NumField() {
		if member := value.Field(i); member.Kind() == reflect.Pointer && !member.IsNil() {
			n++
		}
	}
	return n
}

func (c *checker) volumeSource(path *field.Path, source *corev1.VolumeSource) {
	// A volume with no source is an emptyDir.
	c.rejectIf(countSetFields(source) > 1, path, "must have only one source")
	if dir := source.EmptyDir; dir != nil && dir.SizeLimit != nil {
		c.rejectIf(dir.SizeLimit.Sign() < 0, path.Child("emptyDir", "sizeLimit"), "must not be negative")
	}
	if host := source.HostPath; host != nil {
		c.noParentSegments(path.Child("hostPath", "path"), host.Path)
	}
	if nfs := source.NFS; nfs != nil {
		c.rejectIf(nfs.Path != "" && !strings.HasPrefix(nfs.Path, "/"), path.Child("nfs", "path"), "must be an absolute path")
	}
	if secret := source.Secret; secret != nil {
		c.require(secret.SecretName != "", path.Child("secret", "secretName"))
		c.fileMode(path.Child("secret", "defaultMode"), secret.DefaultMode)
		c.keyFiles(path.Child("secret", "items"), secret.Items)
	}
	if config := source.ConfigMap; config != nil {
		c.require(config.Name != "", path.Child("configMap", "name"))
		c.fileMode(path.Child("configMap", "defaultMode"), config.DefaultMode)
		c.keyFiles(path.Child("configMap", "items"), config.Items)
	}
	if downward := source.DownwardAPI; downward != nil {
		c.fileMode(path.Child("downwardAPI", "defaultMode"), downward.DefaultMode)
		c.downwardFiles(path.Child("downwardAPI", "items"), downward.Items)
	}
	if projected := source.Projected; projected != nil {
		c.fileMode(path.Child("projected", "defaultMode"), projected.DefaultMode)
		for i, projection := range projected.Sources {
			c.projection(path.Child("projected", "sources").Index(i), projection)
		}
	}
	if ephemeral := source.Ephemeral; ephemeral != nil {
		at := path.Child("ephemeral", "volumeClaimTemplate")
		c.require(ephemeral.VolumeClaimTemplate != nil, at)
		if ephemeral.VolumeClaimTemplate != nil {
			c.claimSpec(at.Child("spec"), &ephemeral.VolumeClaimTemplate.Spec)
		}
	}
}

func (c *checker) projection(path *field.Path, source corev1.VolumeProjection) {
	c.rejectIf(count(source.Secret != nil, source.ConfigMap != nil, source.DownwardAPI != nil, source.ServiceAccountToken != nil) > 1, path, "must have only one source")
	if secret := source.Secret; secret != nil {
		c.require(secret.Name != "", path.Child("secret", "name"))
		c.keyFiles(path.Child("secret", "items"), secret.Items)
	}
	if config := source.ConfigMap; config != nil {
		c.require(config.Name != "", path.Child("configMap", "name"))
		c.keyFiles(path.Child("configMap", "items"), config.Items)
	}
	if downward := source.DownwardAPI; downward != nil {
		c.downwardFiles(path.Child("downwardAPI", "items"), downward.Items)
	}
	if token := source.ServiceAccountToken; token != nil {
		between(c, path.Child("serviceAccountToken", "expirationSeconds"), token.ExpirationSeconds, 600, 1<<32)
	}
}

func (c *checker) keyFiles(path *field.Path, files []corev1.KeyToPath) {
	for i, file := range files {
		c.relativePath(path.Index(i).Child("path"), file.Path)
		c.fileMode(path.Index(i).Child("mode"), file.Mode)
	}
}

func (c *checker) downwardFiles(path *field.Path, files []corev1.DownwardAPIVolumeFile) {
	for i, file := range files {
		at := path.Index(i)
		c.relativePath(at.Child("path"), file.Path)
		c.fileMode(at.Child("mode"), file.Mode)
		c.rejectIf(count(file.FieldRef != nil, file.ResourceFieldRef != nil) != 1, at, "must have exactly one of fieldRef and resourceFieldRef")
		if file.FieldRef != nil {
			c.podField(at.Child("fieldRef"), file.FieldRef, "metadata.labels", "metadata.annotations")
		}
		if ref := file.ResourceFieldRef; ref != nil {
			c.require(ref.ContainerName != "", at.Child("resourceFieldRef", "containerName"))
			c.resourceField(at.Child("resourceFieldRef", "resource"), ref.Resource)
		}
	}
}

func (c *checker) fileMode(path *field.Path, mode *int32) {
	c.rejectIf(mode != nil && (*mode < 0 || *mode > 0o777), path, "must be between 0 and 0777 in octal, which is 511 in decimal")
}

func (c *checker) relativePath(path *field.Path, value string) {
	c.rejectIf(strings.HasPrefix(value, "/"), path, "must be a relative path")
	c.noParentSegments(path, value)
}

func (c *checker) noParentSegments(path *field.Path, value string) {
	c.rejectIf(slices.Contains(strings.Split(value, "/"), ".."), path, `must not contain ".."`)
}

func (c *checker) persistentVolumeClaim(claim *corev1.PersistentVolumeClaim) {
	c.claimSpec(specPath(), &claim.Spec)
}

func (c *checker) claimSpec(path *field.Path, spec *corev1.PersistentVolumeClaimSpec) {
	c.accessModes(path.Child("accessModes"), spec.AccessModes)
	c.storageSize(path.Child("resources", "requests"), spec.Resources.Requests)
	c.selector(path.Child("selector"), spec.Selector)
	c.format(path.Child("storageClassName"), ptr.Deref(spec.StorageClassName, ""), validation.IsDNS1123Subdomain)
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
}

func (c *checker) storageClass(class *storagev1.StorageClass) {
	c.format(field.NewPath("provisioner"), strings.ToLower(class.Provisioner), validation.IsQualifiedName)
	c.rejectIf(ptr.Deref(class.ReclaimPolicy, "") == corev1.PersistentVolumeReclaimRecycle, field.NewPath("reclaimPolicy"), "must be Delete or Retain")
}
