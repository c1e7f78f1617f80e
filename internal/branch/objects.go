package branch

import (
	"bytes"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

const documentMarker = "---\n"

// ObjectKey identifies a Kubernetes object.
type ObjectKey struct {
	Group, Kind, Namespace, Name string
}

func keyOf(d *manifest.Document) ObjectKey { return ObjectKey{d.Group(), d.Kind, d.Namespace, d.Name} }

func keysOf(objects []manifest.Object) (keys []ObjectKey) {
	for _, object := range objects {
		keys = append(keys, keyOf(object.Document))
	}
	return keys
}

// Label names the object in findings.
func (k ObjectKey) Label() string { return k.Kind + "/" + k.Name }

// ObjectSummary is enough to compare two objects without parsing either. It is small, as a Fleet has one for each object.
type ObjectSummary struct {
	Key unique.Handle[ObjectKey]
	// Hash is a hash of the object's YAML. It has no meaning outside this process.
	Hash uint64
	// Size is the length of its YAML.
	Size int
}

var hashSeed = maphash.MakeSeed()

func summarize(key ObjectKey, yaml []byte) ObjectSummary {
	return ObjectSummary{unique.Make(key), maphash.Bytes(hashSeed, yaml), len(yaml)}
}

// Summarize returns the summary of a parsed object.
func Summarize(d *manifest.Document) ObjectSummary { return summarize(keyOf(d), d.YAML) }

// EncodeManifests lays objects out as an Application's files on its branch. It passes the content of each file to put,
// which must copy it and return its blob id. buffer is scratch space.
func (l Layout) EncodeManifests(id application.ID, app *Application, objects []manifest.Object, buffer *bytes.Buffer, put func([]byte) (string, error)) (files []File, err error) {
	start := header
	if app.ForPlugin {
		start = pluginHeader
	}
	if len(objects) == 0 {
		blob, err := put([]byte(start + noObjects))
		return []File{{fileIn(app.folder(id), manifestName), blob, []ObjectSummary{}}}, err
	}
	names, perFile := []string{manifestName}, len(objects)
	if l.FilePerObject {
		names, perFile = objectFileNames(objects), 1
	}
	for chunk := range slices.Chunk(objects, perFile) {
		file := File{FilePath: fileIn(app.folder(id), names[len(files)]), objects: make([]ObjectSummary, len(chunk))}
		for i, object := range chunk {
			file.objects[i] = Summarize(object.Document)
		}
		buffer.Reset()
		buffer.WriteString(start)
		if err := manifest.Write(buffer, chunk); err != nil {
			return nil, err
		}
		if file.Blob, err = put(buffer.Bytes()); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// ParseFiles reads and parses the objects in files.
func ParseFiles(blobs Reader, files []File) (objects []manifest.Object, err error) {
	for _, file := range files {
		content, err := blobs.Get(file.Blob)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parseObjects(content)...)
	}
	return objects, nil
}

func parseObjects(content []byte) (objects []manifest.Object) {
	// Only a file that was edited by hand before RecoverWritten found it can be invalid. Nothing in such a file needs keeping.
	documents, _ := manifest.ParseStream(content)
	for _, document := range documents {
		objects = append(objects, manifest.Object{Document: document})
	}
	return objects
}

// Objects lists the objects in the file. It scans lines and relies on the canonical form that Sluice writes, because
// parsing every changed file of a fleet would take as long as rendering did.
// read returns the result of SplitObjects. It is not called for a file that was just encoded.
func (f File) Objects(read func() [][]byte) (objects []ObjectSummary) {
	if f.objects != nil {
		return f.objects
	}
	for _, yaml := range read() {
		objects = append(objects, summarize(scanKey(yaml), yaml))
	}
	return objects
}

// SplitObjects returns the YAML of each object in a file of manifests.
func SplitObjects(content []byte) (objects [][]byte) {
	// Searching for the marker is much faster than going through a large file line by line.
	marker := []byte(documentMarker)
	for start, offset := -1, 0; ; offset += len(marker) {
		next := bytes.Index(content[offset:], marker)
		if next < 0 {
			if start >= 0 {
				objects = append(objects, content[start:])
			}
			return objects
		}
		if offset += next; offset > 0 && content[offset-1] != '\n' {
			continue
		}
		if start >= 0 {
			objects = append(objects, content[start:offset])
		}
		start = offset + len(marker)
	}
}

func scanKey(yaml []byte) (key ObjectKey) {
	inMetadata := false
	for line := range bytes.Lines(yaml) {
		if line[0] == '\n' || line[0] == ' ' && !inMetadata {
			continue
		}
		if line[0] != ' ' {
			// The keys are in order, so the rest of the object has nothing more.
			if inMetadata && key.Kind != "" {
				break
			}
			inMetadata = string(line) == "metadata:\n"
		}
		field, value, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), ": ")
		if strings.HasPrefix(value, `"`) {
			value, _ = strconv.Unquote(value)
		} else if value == "null" {
			value = ""
		}
		switch field {
		case "apiVersion":
			key.Group = (&manifest.Document{APIVersion: value}).Group()
		case "kind":
			key.Kind = value
		case "  name":
			key.Name = value
		case "  namespace":
			key.Namespace = value
		}
	}
	return key
}
