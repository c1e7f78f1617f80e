package container

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
)

type image struct{ name, id string }

// taskImage is the image that a task names. runID equals digest, unless Sluice had to be added to the image.
type taskImage struct{ digest, runID string }

// findOrPull pulls an image if it is not available locally.
func (r *Runtime) findOrPull(ctx context.Context, name string) (image, error) {
	found, err := r.client.find(ctx, name)
	if err == nil || r.Offline {
		return found, err
	}
	if _, err := r.client.run(ctx, nil, "pull", "--quiet", "--", name); err != nil {
		return image{}, err
	}
	return r.client.find(ctx, name)
}

func (r *Runtime) prepare(ctx context.Context, name string) (taskImage, error) {
	base, err := r.findOrPull(ctx, name)
	if err != nil || r.canMountBinary {
		return taskImage{base.id, base.id}, err
	}
	tag := localTag([]byte(base.id + r.sluiceImage.id))
	combined, err := r.client.find(ctx, tag)
	if err != nil {
		combined, err = r.addSluice(ctx, base, tag)
	}
	return taskImage{base.id, combined.id}, err
}

func (r *Runtime) addSluice(ctx context.Context, base image, tag string) (image, error) {
	empty, err := os.MkdirTemp("", "sluice-image-")
	if err != nil {
		return image{}, err
	}
	defer func() { _ = os.RemoveAll(empty) }()
	from, sluiceImage := base.name, r.sluiceImage.name
	// With a name, Podman would check the registry for a newer image. Docker doesn't check, and doesn't accept an id here.
	if r.client.isPodman() {
		from, sluiceImage = base.id, r.sluiceImage.id
	}
	dockerfile := fmt.Sprintf("FROM %s\nCOPY --from=%s %s %s\n", from, sluiceImage, sluiceImageBinary, taskImageBinary)
	if _, err := r.client.run(ctx, strings.NewReader(dockerfile), "build", "--quiet", "--label="+label+"=", "--tag="+tag, "--file=-", empty); err != nil {
		return image{}, err
	}
	return r.client.find(ctx, tag)
}

// localTag returns the tag of an image that Sluice builds, derived from the image's inputs.
func localTag(content []byte) string {
	return fmt.Sprintf("localhost/sluice:%.8x", sha256.Sum256(content))
}
