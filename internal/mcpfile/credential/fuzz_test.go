package credential_test

import (
	"encoding/base64"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/credential"
)

func FuzzPasswordIsFoundAmongAnySettings(f *testing.F) {
	f.Add("p@ss/wörd", "postgres://ann:x@db/a?token=b", "--header Cookie: a=b --key")
	f.Add(`"`, `{"secret": "a"}`, "-e A=Basic YTpi")
	f.Fuzz(func(t *testing.T, password, other, line string) {
		password = "Zq7" + password + "x9"
		link := url.URL{Scheme: "https", Host: "a.example", RawQuery: url.Values{"api_key": {password}}.Encode()}
		for _, entry := range []mcpfile.Server{
			{URL: link.String(), Headers: map[string]string{"Cookie": other}},
			{Auth: "Basic " + base64.StdEncoding.EncodeToString([]byte("ann:"+password)), URL: other},
		} {
			entry.Env, entry.StartArgs = map[string]string{"OTHER": other}, strings.Split(line, " ")
			g, found := NewWithT(t), credential.Of(entry)
			g.Expect(found).To(ContainElement(HaveField("Value", password)))
			g.Expect(found).NotTo(ContainElement(HaveField("Value", "")))
		}
	})
}
