package container

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
)

type image struct{ name, id string }

// taskImage is the image that a task names. toRun is its id too, unless Sluice had to be added to it.
type taskImage struct{ digest, toRun string }

// obtain pulls an image if it isn't there.
func (r *Runtime) obtain(ctx context.Context, name string) (image, error) {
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
	base, err := r.obtain(ctx, name)
	if err != nil || r.isMountable {
		return taskImage{base.id, base.id}, err
	}
	tag := ownTag([]byte(base.id + r.own.id))
	joined, err := r.client.find(ctx, tag)
	if err != nil {
		joined, err = r.addSluice(ctx, base, tag)
	}
	return taskImage{base.id, joined.id}, err
}

func (r *Runtime) addSluice(ctx context.Context, base image, tag string) (image, error) {
	empty, err := os.MkdirTemp("", "sluice-image-")
	if err != nil {
		return image{}, err
	}
	defer func() { _ = os.RemoveAll(empty) }()
	from, own := base.name, r.own.name
	// Given a name, Podman would ask its registry for a newer image. Docker doesn't, and takes no id here.
	if r.client.isPodman() {
		from, own = base.id, r.own.id
	}
	recipe := fmt.Sprintf("FROM %s\nCOPY --from=%s %s %s\n", from, own, ownBinary, addedBinary)
	if _, err := r.client.run(ctx, strings.NewReader(recipe), "build", "--quiet", "--label="+label+"=", "--tag="+tag, "--file=-", empty); err != nil {
		return image{}, err
	}
	return r.client.find(ctx, tag)
}

// ownTag names an image that Sluice makes after what it is made from.
func ownTag(content []byte) string {
	return fmt.Sprintf("localhost/sluice:%.8x", sha256.Sum256(content))
}
