package workspace

import (
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/servers/linux/workspace/worker"
)

func FuzzUploadGetsOnlyThePermissionsThatItNames(f *testing.F) {
	f.Add("644", "2026-01-31T12:00:00Z", transfer.UnpackTar)
	f.Add("4755", "yesterday", "zip")
	f.Add("+7", "", "")
	f.Fuzz(func(t *testing.T, mode, modified, unpack string) {
		header := http.Header{}
		header.Set(transfer.ModeHeader, mode)
		header.Set(transfer.ModifiedHeader, modified)
		header.Set(transfer.UnpackHeader, unpack)
		r, err := uploadRequest(header, "a")
		if err != nil {
			return
		}
		g := NewWithT(t)
		g.Expect(r.Mode &^ fs.ModePerm).To(BeZero())
		g.Expect(r.HasMode).To(Equal(mode != ""))
		g.Expect(strings.TrimLeft(strconv.FormatUint(uint64(r.Mode), 8), "0")).To(Equal(strings.TrimLeft(mode, "0")))
		unpacks := r.Operation == worker.OpUnpack
		g.Expect(unpacks).To(Equal(unpack != ""))
		g.Expect(r.Modified.MarshalText()).Error().NotTo(HaveOccurred(), "the worker could not be told")
	})
}

func FuzzTarIsSentOnlyToWhoeverNamesIt(f *testing.F) {
	for _, seed := range []string{"*/*", "a/b, " + transfer.TarType + ";q=0.5", transfer.TarType + "; q=0.000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, accept string) {
		g := NewWithT(t)
		accepts := acceptsTar(http.Header{"Accept": {accept}})
		if accepts {
			g.Expect(strings.ToLower(accept)).To(ContainSubstring(transfer.TarType))
		}
		g.Expect(acceptsTar(http.Header{"Accept": {accept, transfer.TarType + ";q=0"}})).To(Equal(accepts))
		g.Expect(acceptsTar(http.Header{"Accept": {accept, transfer.TarType}})).To(BeTrue())
	})
}
