package worker

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("A refusal names the mode that causes it, and no other", func() {
	dir := GinkgoT().TempDir()
	Expect(os.WriteFile(dir+"/file", nil, 0o400)).To(Succeed())
	Expect(os.Mkdir(dir+"/closed", 0o500)).To(Succeed())
	Expect(modeFault(dir+"/file", OpWrite)).To(MatchError(HaveSuffix(`file" is 0400: run chmod u+w on it first`)))
	Expect(modeFault(dir+"/closed/a/b", OpUpload)).To(MatchError(ContainSubstring(`closed" is 0500: run chmod u+wx`)))
	Expect(modeFault(dir+"/file", OpRead)).To(Succeed())
	Expect(modeFault(dir+"/new", OpWrite)).To(Succeed())
})
