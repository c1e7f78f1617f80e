package render

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// decrypt returns request with decrypted values in place of encrypted ones, and adds their text to files.
// Its ids are digests of that text, so it is only for the worker.
func (h *helmSource) decrypt(ctx context.Context, request helm.Request, files worker.Files) (helm.Request, error) {
	encryption, isEncrypted := &helm.Encryption{}, false
	request.Layers, request.FileParameters = slices.Clone(request.Layers), slices.Clone(request.FileParameters)
	for i, layer := range request.Layers {
		file, err := h.open(ctx, layer.Path, layer.ID, files[layer.ID], asValues)
		if err != nil {
			return request, err
		}
		if file != nil {
			request.Layers[i].ID, isEncrypted = files.Add(file.Text(h.encrypted.replacements)), true
			encryption.Placeholders = append(encryption.Placeholders, placeholderKeys(file, nil)...)
		}
	}
	for i, p := range request.FileParameters {
		file, err := h.open(ctx, p.Path, p.ID, files[p.ID], asText)
		if err != nil {
			return request, err
		}
		if file != nil {
			request.FileParameters[i].ID, isEncrypted = files.Add(file.Text(h.encrypted.replacements)), true
			if !file.IsDecrypted() {
				encryption.Placeholders = append(encryption.Placeholders, helm.ParameterKey(p.Name))
			}
		}
	}
	sections, err := h.encryptedSections(ctx)
	for _, file := range sections {
		for _, v := range file.Values {
			request.Values = bytes.ReplaceAll(request.Values, []byte(strconv.Quote(v.Ciphertext)), []byte(v.Literal(h.encrypted.replacements)))
		}
		encryption.Placeholders, isEncrypted = append(encryption.Placeholders, placeholderKeys(file, h.options.Provenance.Section)...), true
	}
	if encryption.Decrypted = h.encrypted.hasSecrets(); isEncrypted {
		// Only the search for random fields shows that one is a salted hash of a decrypted value.
		request.Encryption, request.FindUnstable = encryption, request.FindUnstable || !h.deps.ShowSecrets
		request.SkipSchemaValidation = request.SkipSchemaValidation || h.encrypted.replacements != nil
	}
	return request, err
}

// placeholderKeys returns the keys below a section that have a placeholder, relative to it.
func placeholderKeys(file *sops.File, section []string) (keys [][]string) {
	if file.HasHiddenKeys() {
		return [][]string{{}}
	}
	for _, v := range file.Values {
		if !file.IsDecrypted() && v.IsSecret() && len(v.Key) > len(section) && slices.Equal(v.Key[:len(section)], section) {
			keys = append(keys, v.Key[len(section):])
		}
	}
	return keys
}

// sectionLayers returns the layers whose ciphertext may be among the inline values. A declared Application's are merged from them.
func (h *helmSource) sectionLayers() (layers []valuesFile) {
	if h.options.Provenance == nil || !bytes.Contains(h.settings.Values, []byte(yamlfile.SOPSValue)) {
		return nil
	}
	for _, layer := range h.options.Provenance.Layers {
		file := valuesFile{reader: h.request.Tree.Reader(), name: layer.Path, label: layer.Path}
		if h.stat(&file, true) == nil && !file.absent {
			layers = append(layers, file)
		}
	}
	return layers
}

// encryptedSections opens those of the sectionLayers that the inline values have ciphertext from.
func (h *helmSource) encryptedSections(ctx context.Context) (files []*sops.File, _ error) {
	isUsed := func(v *sops.Value) bool { return bytes.Contains(h.settings.Values, []byte(v.Ciphertext)) }
	for _, layer := range h.sectionLayers() {
		content, err := layer.reader.ReadFile(layer.name)
		if err != nil {
			return nil, err
		}
		if file := h.deps.SOPS.Program.Parse(layer.label, layer.id, content.Data); file == nil || !slices.ContainsFunc(file.Values, isUsed) {
			continue
		}
		file, err := h.open(ctx, layer.label, layer.id, content.Data, asValues)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// withoutPlainDigests replaces the digests of decrypted values by the ids that request has for their ciphertext.
func withoutPlainDigests(found *helm.ValuesDigests, request, decrypted helm.Request) *helm.ValuesDigests {
	if found == nil || decrypted.Encryption == nil {
		return found
	}
	digests := &helm.ValuesDigests{Defaults: found.Defaults, Layers: slices.Clone(found.Layers)}
	for i, layer := range request.Layers {
		if layer != decrypted.Layers[i] {
			digests.Layers[i] = layer.ID
		}
	}
	if !bytes.Equal(request.Values, decrypted.Values) {
		digests.Layers[len(request.Layers)] = worker.Files{}.Add(request.Values)
	}
	return digests
}

// hideEncrypted gives an Inspection what can be read of its encrypted values without a key.
func (h *helmSource) hideEncrypted(into *Inspection) {
	request := &into.Request
	for _, layer := range request.Layers {
		if file := sops.Parse(layer.Path, into.Files[layer.ID]); file != nil {
			into.Files[layer.ID], request.SkipSchemaValidation = file.AsValues().Visible(), true
		}
	}
	for _, p := range request.FileParameters {
		if sops.Parse(p.Path, into.Files[p.ID]) != nil {
			into.Files[p.ID], request.SkipSchemaValidation = []byte(sops.Hidden), true
		}
	}
	if len(h.sectionLayers()) > 0 {
		request.Values, request.SkipSchemaValidation = sops.HideCiphertext(request.Values), true
	}
}
