package postrender

import (
	"bytes"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// encrypted finds the objects in which a whole value is SOPS's ciphertext, whichever way it got there. A whole encrypted file inside a
// string is data for a Pod to decrypt, and passes.
func encrypted(objects []manifest.Object) (findings []finding.Finding) {
	for _, object := range objects {
		if hasSOPSValue(object.JSON) && !yamlfile.DecryptedOnCluster(object.APIVersion, object.Kind) && !embedsSOPSObject(object.Document) {
			findings = append(findings, finding.Errorf(source.RuleEncrypted, "the object has a value that is still encrypted with SOPS").At(object.File, 0).About(object.Label()).
				Fix("Sluice doesn't decrypt files, so move the value to a SopsSecret. If something on the cluster decrypts this object, add a waiver."))
		}
	}
	return findings
}

func hasSOPSValue(asJSON []byte) bool {
	return bytes.Contains(asJSON, []byte(yamlfile.SOPSValue)) &&
		(bytes.Contains(asJSON, []byte(`:"`+yamlfile.SOPSValue+"data:")) || bytes.Contains(asJSON, []byte(`["`+yamlfile.SOPSValue+"data:")))
}

// embedsSOPSObject reports whether an object carries a SopsSecret, as a policy that distributes one does, or an Application in its values.
func embedsSOPSObject(d *manifest.Document) bool {
	return bytes.Contains(d.JSON, []byte(`SopsSecret"`)) && bytes.Contains(d.JSON, []byte(`"sops":{`))
}
