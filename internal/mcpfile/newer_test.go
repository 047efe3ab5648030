package mcpfile_test

import (
	"bytes"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

var _ = Describe("A file for routers of all ages", func() {
	const mixed = `{A: {default: {
  data_collection: [{namespace: Plain, type: local}, {namespace: Open, type: local, prompts: {}, instructions: false}],
  action: [{namespace: Filtered, type: http, resources: {deny: ["file:///etc/*"]}}]},
  empty: {}},
B: {default: {action: [{namespace: Hosted, type: http, url: "https://a.test", oauth: {client_id: a, client_secret: b}},
  {namespace: Gone, unavailable: gone, oauth: {client_id: a, client_secret: b}}]}}}`

	parsed := func(text []byte) *mcpfile.File {
		GinkgoHelper()
		file, err := mcpfile.Parse("mcp.yaml", text)
		Expect(err).NotTo(HaveOccurred(), "%s", text)
		for entry := range file.Entries() {
			entry.Line = 0
		}
		return file
	}
	written := func(file *mcpfile.File) []byte {
		GinkgoHelper()
		text, err := mcpfile.MarshalForAllRouters(file)
		Expect(err).NotTo(HaveOccurred())
		return text
	}

	DescribeTable("means the same to this router, and only tools without OAuth to an older one", func(rules bool) {
		file := parsed([]byte(mixed))
		usual := ""
		if rules {
			file.RequirePolicy()
			usual = mcpfile.NeedsPolicy
		}
		text := written(file)
		Expect(parsed(text)).To(Equal(file))
		Expect(parsed(mcpfile.Shorten(text))).To(Equal(file))

		// Under any other name the list is skipped, as an older router skips it.
		older := parsed(bytes.Replace(text, []byte("saucer.dev/newer-keys"), []byte("anchors"), 1))
		var reasons []string
		for entry := range older.Entries() {
			Expect(entry.Exposure).To(BeZero())
			Expect(entry.OAuth).To(BeNil())
			reasons = append(reasons, entry.Unavailable)
		}
		Expect(reasons).To(Equal([]string{usual, usual, usual, mcpfile.NeedsNewerRouter, "gone"}))
		Expect(slices.Collect(older.UnderPolicy().Entries())[3].Unavailable).To(Equal(mcpfile.NeedsNewerRouter))
	}, Entry("without rules", false), Entry("with rules", true))

	It("is the usual file where no entry has a newer key", func() {
		file := parsed([]byte(`{A: {default: {action: [{namespace: a, type: http, auth: b, tools: {deny: [c]}}]}}}`))
		Expect(mcpfile.Marshal(file)).To(Equal(written(file)))
	})

	DescribeTable("is refused rather than read without its newer keys", func(list, message string) {
		text := "A: {default: {action: [&a {type: http}]}}\nsaucer.dev/newer-keys: " + list
		Expect(mcpfile.Parse("mcp.yaml", []byte(text))).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry("an item without its entry", `&n [{resources: {}}]`, `must start with "entry: *ANCHOR"`),
		Entry("an alias that was written out", `[{entry: {type: http}, resources: {}}]`, "must start with"),
		Entry("an entry that would merge itself", `&n [{entry: *a, <<: *a}]`, "merge nothing"),
		Entry("an unknown key", `&n [{entry: *a, colours: {}}]`, `unknown key "colours"`),
	)
})
