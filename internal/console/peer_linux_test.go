package console

import (
	"net/http"
	"os"
	"os/exec"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A key that was on a browser's command line", func() {
	It("works for the console's own user", func() {
		c := run(showing())
		key := c.access.newKey()
		c.access.reserveKey(new(os.Geteuid()))
		Expect(c.ask("POST /session", `{"key": "`+key+`"}`).Status).To(Equal(http.StatusOK))
	})

	It("does not work for another user, unlike one that was only printed", func() {
		c := run(showing())
		tradeAsStranger := func(key string) string {
			GinkgoHelper()
			if os.Geteuid() != 0 {
				return c.ask("POST /session", `{"key": "`+key+`"}`).Body
			}
			// Root is no stranger, so another user has to connect.
			post := exec.Command("bash", "-c", `exec 3<>"/dev/tcp/${1/://}"
				printf 'POST /session HTTP/1.0\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s' "$1" "${#2}" "$2" >&3
				cat <&3`, "-", c.host, `{"key": "`+key+`"}`)
			post.Dir = "/"
			post.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
			answer, err := post.Output()
			Expect(err).NotTo(HaveOccurred())
			return string(answer)
		}
		key := c.access.newKey()
		c.access.reserveKey(new(os.Geteuid() + 1))
		Expect(tradeAsStranger(key)).To(And(ContainSubstring("press Enter"), Not(ContainSubstring(c.access.session))))
		Expect(tradeAsStranger(c.access.newKey())).To(ContainSubstring(c.access.session))
	})
})
