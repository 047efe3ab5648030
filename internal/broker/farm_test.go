package broker_test

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/broker"
	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/router"
)

var _ = It("A farm's broker learns no content from a device that has had a holder", func(ctx context.Context) {
	life, stop := context.WithCancel(context.Background())
	listener, ended := must(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	opts := gate.Options{
		Upstream: overHTTP()(life, "phone"), Tokens: token.Fixed("device"), StateDir: GinkgoT().TempDir(),
		Leasing: &gate.Leasing{Reusable: true},
	}
	go func() { ended <- gate.Serve(life, listener, opts) }()
	DeferCleanup(func() {
		stop()
		<-ended
	})
	device := lease.Device{Place: lease.Place{Server: "phone", URL: "http://" + listener.Addr().String()}, Token: "device"}
	farm := lease.Pool{
		Name: "phones", Title: "the phones", Tokens: []string{"farm"}, Farm: true, Devices: []lease.Device{device},
		Terms: lease.Terms{IdleTimeout: lease.DefaultIdleTimeout},
	}
	viaNewBroker := func() (*router.Router, *broker.Broker) {
		running := broker.New(lease.File{Token: "operator", Pools: []lease.Pool{farm}}, broker.Options{})
		server := httptest.NewServer(running)
		DeferCleanup(server.Close)
		DeferCleanup(running.Close)
		url := server.URL + lease.Address{Pool: farm.Name, Group: "lab"}.Path()
		r := routerWith(fmt.Sprintf("type: http, url: %q, auth: farm", url))
		Eventually(r.Answering).Should(BeTrue())
		return r, running
	}

	r, first := viaNewBroker()
	ann, bob := holder{r, "ann"}, holder{r, "bob"}
	Eventually(bob.list).WithArguments(router.Resources).Should(ConsistOf("welcome"))
	ann.write()
	Expect(ann.list(router.Resources)).To(ConsistOf("welcome", "written"))
	Expect(bob.list(router.Resources)).To(ConsistOf("welcome"))
	Expect(r.EndLease(ctx, "ann")).To(Succeed())
	first.Stop()

	bob.router, _ = viaNewBroker()
	Expect(bob.list(router.Resources)).Error().To(MatchError(ContainSubstring("no unused pod has answered")))
})
