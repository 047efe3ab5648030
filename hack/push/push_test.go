package main

import (
	"io"
	"log"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestPush(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Push")
}

var _ = Describe("Pushing images", func() {
	var team string

	archive := func(arch, tag string) string {
		GinkgoHelper()
		image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}})
		Expect(err).NotTo(HaveOccurred())
		ref, err := name.NewTag("localhost/app:" + tag)
		Expect(err).NotTo(HaveOccurred())
		file := filepath.Join(GinkgoT().TempDir(), "images.tar")
		Expect(tarball.WriteToFile(file, ref, image)).To(Succeed())
		return file
	}
	pull := func(tag, arch string) (*v1.ConfigFile, error) {
		GinkgoHelper()
		ref, err := name.NewTag(team + "/app:" + tag)
		Expect(err).NotTo(HaveOccurred())
		image, err := remote.Image(ref, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		if err != nil {
			return nil, err
		}
		return image.ConfigFile()
	}

	BeforeEach(func() {
		GinkgoT().Setenv("DOCKER_CONFIG", GinkgoT().TempDir())
		server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
		DeferCleanup(server.Close)
		team = server.Listener.Addr().String() + "/team"
	})

	DescribeTable("gives each node its own architecture under one tag", func(flag, amd64, arm64, want string) {
		var out strings.Builder
		Expect(push(&out, team, flag, archive("amd64", amd64), archive("arm64", arm64))).To(Succeed())
		Expect(out.String()).To(Equal(team + "/app:" + want + "\n"))
		Expect(pull(want, "amd64")).To(HaveField("Architecture", "amd64"))
		Expect(pull(want, "arm64")).To(HaveField("Architecture", "arm64"))
	},
		Entry("that of a release", "", "1.2.3", "1.2.3", "1.2.3"),
		Entry("that of the flag", "dev-a-b", "dev-a", "dev-b", "dev-a-b"),
	)

	It("gives a node nothing of another architecture", func() {
		Expect(push(io.Discard, team, "", archive("arm64", "1.2.3"))).To(Succeed())
		Expect(pull("1.2.3", "amd64")).Error().To(MatchError(ContainSubstring("linux/amd64")))
	})
})
