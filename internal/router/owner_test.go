package router_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/broker/brokertest"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/policy"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

var _ = Describe("What belongs to a caller", func() {
	byToken := func(name string) router.Caller {
		return router.Caller{Identity: policy.Identity{Name: name, Proof: policy.ByToken, Subject: name}}
	}
	alice, bob, nobody := byToken("alice"), byToken("bob"), router.Caller{}
	ctx := context.Background()

	startForBoth := func(text string, opts router.Options) fixture {
		GinkgoHelper()
		var err error
		opts.Policy, err = policy.Compile(policy.File{Callers: []policy.Caller{
			{Name: "alice", TokenSHA256: strings.Repeat("a", 64)}, {Name: "bob", TokenSHA256: strings.Repeat("b", 64)},
		}})
		Expect(err).NotTo(HaveOccurred())
		return startWith(text, opts)
	}
	try := func(r fixture, caller router.Caller, computer router.Computer, tool string) router.Result {
		GinkgoHelper()
		results, err := r.Execute(ctx, router.Batch{Caller: caller, Computer: computer, Commands: []router.Command{command(tool)}})
		Expect(err).NotTo(HaveOccurred())
		return results[0]
	}
	ask := func(r fixture, caller router.Caller, computer router.Computer, tool string) (answer string) {
		GinkgoHelper()
		result := try(r, caller, computer, tool)
		Expect(result.Error).To(BeEmpty())
		Expect(json.Unmarshal(result.Value, &answer)).To(Succeed())
		return answer
	}

	Describe("is its reset instance,", func() {
		var text string
		BeforeEach(func() {
			whose := mcptest.Tool{Name: "whose", Run: func(_ context.Context, call mcptest.Call) string {
				return mcptest.Text("session " + call.Header.Get("Mcp-Session-Id"))
			}}
			text = actions(entry("S", serve(whose), "reset: true"))
		})

		It("of whose loss only that caller is told", func() {
			opts := router.Options{StateDir: GinkgoT().TempDir(), Name: "one"}
			r := startForBoth(text, opts)
			Expect(ask(r, alice, agent, "whose")).NotTo(Equal(ask(r, nobody, agent, "whose")))
			r.Close()

			r = startForBoth(text, opts)
			Expect(try(r, bob, agent, "whose").Error).To(BeEmpty())
			Expect(try(r, alice, agent, "whose")).To(failWith("state was lost"))
			Expect(try(r, nobody, agent, "whose")).To(failWith("state was lost"))
		})

		It("which another's many computers do not push out", func() {
			r := startForBoth(text, router.Options{MaxComputers: 3})
			own := ask(r, alice, agent, "whose")
			for i := range 6 {
				ask(r, bob, process(fmt.Sprint(i)), "whose")
			}
			Expect(ask(r, alice, agent, "whose")).To(Equal(own))
		})
	})

	Describe("is its lease,", func() {
		var pool *brokertest.Pool
		run := holding("run")
		BeforeEach(func() { pool = startPool(brokertest.Options{Warm: 1, Max: 4}) })

		It("which no other uses, lists or ends, at any router", func() {
			r, replica := startForBoth(pooled(pool), router.Options{}), startForBoth(pooled(pool), router.Options{})
			own := ask(r, alice, run, "hostname")
			for _, other := range []router.Caller{bob, nobody} {
				for _, at := range []fixture{r, replica} {
					Expect(at.LeasesOf(ctx, other)).To(BeEmpty())
					Expect(at.EndLeaseOf(ctx, other, "run")).To(MatchError(router.ErrNoLease))
					Expect(at.EndLeaseOf(ctx, other, "run@"+alice.Owner())).To(MatchError(router.ErrNoLease))
				}
				Expect(ask(r, other, run, "hostname")).NotTo(Equal(own))
				Expect(r.EndLeaseOf(ctx, other, "run")).To(Succeed())
			}
			Expect(ask(replica, alice, run, "hostname")).To(Equal(own))
			Expect(replica.LeasesOf(ctx, alice)).To(ConsistOf(And(HaveField("Name", "run"), HaveField("Caller", "alice"))))
		})

		It("which outlasts the broker and the router, and of whose end only that caller is told", func() {
			opts := router.Options{StateDir: GinkgoT().TempDir(), Name: "one"}
			r := startForBoth(pooled(pool), opts)
			own, other := ask(r, alice, run, "hostname"), ask(r, bob, run, "hostname")
			r.Close()
			pool.StopBroker()
			pool.StartBroker()
			Expect(ask(startForBoth(pooled(pool), router.Options{}), alice, run, "hostname")).To(Equal(own))

			pool.Delete(own)
			r = startForBoth(pooled(pool), opts)
			Expect(ask(r, bob, run, "hostname")).To(Equal(other))
			Expect(try(r, alice, run, "hostname")).To(failWith("lease run has ended"))
		})

		It("which is kept apart by the holder's name alone, as a broker or a gate of any version keeps that", func() {
			dir := GinkgoT().TempDir()
			r := startForBoth(pooled(pool), router.Options{StateDir: dir, Name: "one"})
			ask(r, alice, run, "hostname")
			ask(r, nobody, run, "hostname")
			records, err := filepath.Glob(filepath.Join(dir, "leases", "*", "*.json"))
			Expect(err).NotTo(HaveOccurred())
			var holders []string
			for _, path := range records {
				record, err := os.ReadFile(path)
				Expect(err).NotTo(HaveOccurred())
				holders = append(holders, rawjson.View(record).Get("grant.holder").Raw)
			}
			Expect(holders).To(ConsistOf(
				MatchJSON(`{"group":"lab","name":"run"}`), MatchJSON(`{"group":"lab","name":"run@`+alice.Owner()+`"}`)))
		})

		It("which the plugin lists with its caller, and ends by the name in that list", func() {
			r, plugin := startForBoth(pooled(pool), router.Options{}), startWith(pooled(pool), router.Options{AllLeases: true})
			own, other := ask(r, alice, run, "hostname"), ask(r, bob, run, "hostname")
			listed, err := plugin.leases()
			Expect(err).NotTo(HaveOccurred())
			Expect(listed).To(HaveExactElements(HaveField("Caller", "alice"), HaveField("Caller", "bob")))

			Expect(plugin.release("run")).To(MatchError(router.ErrNoLease))
			Expect(plugin.release(listed[0].Name)).To(Succeed())
			Eventually(pool.Pods).ShouldNot(ContainElement(own))
			Expect(ask(r, bob, run, "hostname")).To(Equal(other))
		})
	})

	Describe("is known to a tool that asks for that,", func() {
		serving := func(name string, perCaller bool) fixture {
			factory := func(context.Context, upstream.Instance) (*server.MCPServer, error) {
				s := toolkit.NewServer(name, "")
				toolkit.Add(s, toolkit.Tool{Name: "job_list", PerCaller: perCaller},
					func(ctx context.Context, _ struct{}) (toolkit.Owner, error) { return toolkit.OwnerOf(ctx), nil })
				return s, nil
			}
			return startForBoth(actions("{namespace: Mine, type: local}"), router.Options{Locals: upstream.Locals{"Mine": factory}})
		}
		seen := func(r fixture, caller router.Caller, claims ...string) (owner toolkit.Owner) {
			GinkgoHelper()
			request := router.Request{Caller: caller, Computer: agent, Method: mcp.MethodToolsCall, Command: command("job_list")}
			for _, claim := range claims {
				request.Client.Meta = append(request.Client.Meta, rawjson.Member{Key: frame.OwnerMeta, Value: rawjson.String(claim)})
			}
			outcome := r.Do(ctx, request)
			Expect(outcome.Error).To(BeEmpty())
			Expect(json.Unmarshal(outcome.Members.Get("structuredContent"), &owner)).To(Succeed())
			return owner
		}

		It("and to no other", func() {
			r := serving("new", true)
			Expect(seen(r, nobody)).To(BeZero())
			Expect(seen(r, alice)).To(And(Not(BeZero()), Equal(seen(r, alice)), Not(Equal(seen(r, bob)))))
			Expect(seen(serving("other", false), alice)).To(BeZero())
		})

		It("where a client's own word only divides what is its caller's", func() {
			r, stolen := serving("new", true), statedir.Digest(alice.Owner())
			own := seen(r, alice)
			Expect(own.Part).To(Equal(statedir.Digest(stolen)), "this is what the router says of alice")
			for _, other := range []router.Caller{bob, nobody} {
				for _, claims := range [][]string{{stolen}, {stolen, stolen}, {""}, {stolen + "/x"}} {
					Expect(seen(r, other, claims...)).To(And(
						HaveField("Caller", seen(r, other).Caller), Not(Equal(own)), Not(Equal(seen(r, other)))))
				}
				Expect(seen(r, other, "one")).NotTo(Equal(seen(r, other, "two")))
				Expect(seen(serving("other", false), other, stolen)).NotTo(Equal(own))
			}
		})

		It("so that a Shell which does not ask serves only the router's own token", func() {
			r := serving("saucer-linux", false)
			Expect(try(r, nobody, agent, "job_list").Error).To(BeEmpty())
			Expect(try(r, alice, agent, "job_list")).To(failWith("too old to keep each caller's jobs apart"))
		})

		It("which is no reason to call unsent what an earlier router has sent", func() {
			r, journal := serving("saucer-linux", true), new(lastWords)
			batch := router.Keyed{Journal: journal, Seed: "seed"}
			batch.Batch = router.Batch{Caller: alice, Computer: agent, Commands: []router.Command{command("job_list")}}
			claim := r.Budget().Open()
			defer claim.Close()
			Expect(r.ExecuteKeyed(budget.With(ctx, claim), batch)).To(Succeed())
			batch.Resumed, batch.Last = true, &journal.departure
			Expect(r.ExecuteKeyed(budget.With(ctx, claim), batch)).To(Succeed())
			Expect(journal.result).To(And(ContainSubstring("may have run"), Not(ContainSubstring("was not sent"))))
		})
	})
})

// lastWords is a router.Journal that has only the latest departure and result.
type lastWords struct {
	departure router.Departure
	result    string
}

func (*lastWords) Begin() error { return nil }

func (j *lastWords) Depart(departure router.Departure) { j.departure = departure }

func (j *lastWords) Keep(_ router.Status, pieces ...[]byte) error {
	j.result = string(slices.Concat(pieces...))
	return nil
}
