//go:build chaos

package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/router"
)

const (
	shellPool, farmPool, sleeperPool = "shell", "phones", "npm"
	poolToken, operatorToken         = "pool-token", "operator-token"

	idleTimeout, sleepAfter = 2 * time.Second, 100 * time.Millisecond
	devices                 = 4

	succeeded, toldOfLoss, failed = "a command succeeds", "a command is told of a loss", "a command fails otherwise"
)

var (
	poolKinds = map[string]PoolKind{shellPool: {Max: 32}, farmPool: {Farm: true}, sleeperPool: {Max: 1, Shared: true}}
	warm      = map[string]int{shellPool: 4}
)

// site is a namespace with a pool, a farm and a server that sleeps, all in this process and over loopback.
type site struct {
	dir      string
	broker   *brokerHost
	operator *operator
	routers  []*routerHost
	apis     map[string]*apiServer
	devices  []*machine

	revision, leases, names atomic.Int64
	// living has the names of the gates' lives, and endedJobs the pods of holders.
	living, endedJobs sync.Map
	workers           sync.WaitGroup

	mu     sync.Mutex
	luck   *rand.Rand
	events []Event
	counts map[string]int
	// failures counts the errors that say nothing of a lost state.
	failures  map[string]int
	addresses []string
	hosts     int
}

func newSite() *site {
	s := &site{
		dir: dirInMemory(), luck: rand.New(rand.NewPCG(*seed, 0)),
		counts: map[string]int{}, failures: map[string]int{}, apis: map[string]*apiServer{},
	}
	s.revision.Store(1)
	tokens, terms := []string{poolToken}, lease.Terms{IdleTimeout: idleTimeout, MaxLifetime: time.Hour}
	farm := lease.Pool{Name: farmPool, Title: "the phones", Tokens: tokens, Terms: terms, Farm: true}
	for range devices {
		device := &machine{site: s, pool: farmPool, name: s.newName("phone"), address: s.takeAddress()}
		device.becomeReady()
		device.startGate()
		s.devices = append(s.devices, device)
		place := lease.Place{Server: device.name, URL: "http://" + device.address}
		farm.Devices = append(farm.Devices, lease.Device{Place: place, Token: poolToken})
	}
	s.broker = &brokerHost{site: s, address: s.takeAddress(),
		file: lease.File{Token: operatorToken, Pools: []lease.Pool{
			farm,
			{Name: shellPool, Title: "MCPServer shell", Tokens: tokens, Terms: terms},
			{Name: sleeperPool, Title: "MCPServer npm", Tokens: tokens,
				Terms: lease.Terms{IdleTimeout: sleepAfter, Shared: true}},
		}}}
	s.broker.start()
	for _, pool := range []string{shellPool, sleeperPool} {
		s.apis[pool] = &apiServer{site: s, pool: pool, pods: map[string]*apiPod{}, views: []view{{}}}
	}
	s.operator = &operator{site: s}
	s.operator.start()
	for range 3 {
		s.routers = append(s.routers, s.newRouter(router.Options{}, shellPool, farmPool, sleeperPool))
	}
	return s
}

func (s *site) close() {
	s.operator.kill()
	for _, host := range s.routers {
		host.close()
	}
	for _, api := range s.apis {
		pods, _ := api.List(GinkgoT().Context())
		for _, pod := range pods {
			Expect(api.Delete(GinkgoT().Context(), pod.Name, false)).To(Succeed())
		}
	}
	for _, device := range s.devices {
		device.killGate(false)
	}
	s.workers.Wait()
	s.broker.kill()
}

func (s *site) spawn(work func()) {
	s.workers.Go(func() {
		defer GinkgoRecover()
		work()
	})
}

func (s *site) asOperator() lease.Peer {
	return lease.Peer{Via: http.DefaultTransport, URL: s.broker.url(), Token: operatorToken}
}

func (s *site) newName(kind string) string { return fmt.Sprint(kind, "-", s.names.Add(1)) }

func (s *site) note(event Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event)
}

func (s *site) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what]++
}

var particulars = regexp.MustCompile(`\d[\w.:]*|shell-\w+`)

func (s *site) fail(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[failed]++
	s.failures[particulars.ReplaceAllString(text, "…")]++
}

func (s *site) draw(below int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.luck.IntN(below)
}

func (s *site) pause(belowMillis int) {
	time.Sleep(time.Duration(s.draw(belowMillis)) * time.Millisecond)
}

// takeAddress returns the one that was freed last. Each has a host of its own, where no other socket takes its port.
func (s *site) takeAddress() (address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.addresses) - 1; last >= 0 {
		address, s.addresses = s.addresses[last], s.addresses[:last]
		return address
	}
	s.hosts++
	port := listenAt(fmt.Sprintf("127.%d.%d.%d:0", 2+os.Getpid()%250, s.hosts/250, s.hosts%250+1))
	defer port.cut()
	return port.Addr().String()
}

func (s *site) freeAddress(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addresses = append(s.addresses, address)
}
