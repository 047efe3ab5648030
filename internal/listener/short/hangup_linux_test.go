package short

import (
	"net"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// lateListener hands out a connection only when its client has left.
type lateListener struct{ net.Listener }

func (l lateListener) Accept() (net.Conn, error) {
	defer GinkgoRecover()
	socket, err := l.Listener.Accept()
	if err == nil {
		Eventually(HasHungUp).WithArguments(socket).Should(BeTrue())
	}
	return socket, err
}

var _ = It("A request whose client left before it was read has a context that has ended", func() {
	listener, causes := listen(), make(chan error, 1)
	start(general(func(_ http.ResponseWriter, r *http.Request) { causes <- r.Context().Err() }), lateListener{listener})
	c := connect(listener)
	c.send(post("1"))
	Expect(c.Close()).To(Succeed())
	Eventually(causes).Should(Receive(HaveOccurred()))
})
