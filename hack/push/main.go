// Push copies the images of archives from hack/pack to a registry, with the login of Docker or Podman.
//
//	push [-tag TAG] IMAGES.tar... REGISTRY
//
// Each archive holds one architecture. Images of one name and tag become one index, from which a node
// picks its own. A node of another architecture is refused at the pull, and not by "exec format error".
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	tag := flag.String("tag", "", "the tag of every image (default: the one in its archive)")
	flag.Parse()
	last := flag.NArg() - 1
	if last < 1 {
		fmt.Fprintln(os.Stderr, "usage: push [-tag TAG] IMAGES.tar... REGISTRY")
		os.Exit(2)
	}
	if err := push(os.Stdout, flag.Arg(last), *tag, flag.Args()[:last]...); err != nil {
		fmt.Fprintln(os.Stderr, "push:", err)
		os.Exit(1)
	}
}

// push writes an index for each image of the archives, and prints its name.
func push(out io.Writer, registry, tag string, archives ...string) error {
	images := indexes{}
	for _, archive := range archives {
		if err := images.add(archive, tag); err != nil {
			return fmt.Errorf("%s: %w", archive, err)
		}
	}
	for _, image := range slices.Sorted(maps.Keys(images)) {
		// Without strict validation, a name with no host would mean Docker Hub.
		to, err := name.NewTag(registry+"/"+image, name.StrictValidation)
		if err != nil {
			return fmt.Errorf("write a registry with its host, such as registry.example/saucer: %w", err)
		}
		// The images have Docker's media types, so their index has too.
		index := mutate.AppendManifests(mutate.IndexMediaType(empty.Index, types.DockerManifestList), images[image]...)
		if err := remote.WriteIndex(to, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("%s: %w\nCheck the registry's address, and log in with 'docker login %s' or Podman's", to, err, to.RegistryStr())
		}
		fmt.Fprintln(out, to)
	}
	return nil
}

// indexes holds, for each NAME:TAG, its image of each architecture.
type indexes map[string][]mutate.IndexAddendum

func (x indexes) add(archive, tag string) error {
	open := func() (io.ReadCloser, error) { return os.Open(archive) }
	manifest, err := tarball.LoadManifest(open)
	if err != nil {
		return err
	}
	for _, entry := range manifest {
		for _, packed := range entry.RepoTags {
			from, err := name.NewTag(packed)
			if err != nil {
				return err
			}
			image, err := tarball.Image(open, &from)
			if err != nil {
				return err
			}
			config, err := image.ConfigFile()
			if err != nil {
				return err
			}
			key := path.Base(from.RepositoryStr()) + ":" + cmp.Or(tag, from.TagStr())
			x[key] = append(x[key], mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
		}
	}
	return nil
}
