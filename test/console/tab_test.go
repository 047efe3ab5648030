//go:build linux

package console_test

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/test/needs"
)

func startChromium() context.Context {
	GinkgoHelper()
	needs.ExpectSystem()
	program, err := exec.LookPath("chromium")
	Expect(err).NotTo(HaveOccurred(), "install your system's package of Chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.WindowSize(1440, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	DeferCleanup(release)
	browser, quit := chromedp.NewContext(allocator)
	DeferCleanup(quit)
	Expect(chromedp.Do(browser)).To(Succeed())
	return browser
}

// tab is one page of the console. Its spec fails if the browser reports an error, or asks another origin for anything.
type tab struct {
	ctx   context.Context
	close func()
	host  string

	mu     sync.Mutex
	faults []string
	// outage excuses requests that fail.
	outage bool
}

func openTab(browser context.Context, link string) *tab {
	GinkgoHelper()
	address, err := url.Parse(link)
	Expect(err).NotTo(HaveOccurred())
	t := &tab{host: address.Host}
	t.ctx, t.close = chromedp.NewContext(browser)
	Expect(chromedp.Listen(t.ctx, t.observe)).To(Succeed())
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() && t.ctx.Err() == nil {
			GinkgoWriter.Println("The page read:\n" + t.text("body")())
		}
		t.close()
		t.mu.Lock()
		defer t.mu.Unlock()
		Expect(t.faults).To(BeEmpty())
	})
	t.do(chromedp.Navigate(link))
	call(t, page.BringToFront, cdp.Empty{})
	return t
}

func (t *tab) observe(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		t.faults = append(t.faults, fmt.Sprint("exception: ", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		t.faults = append(t.faults, fmt.Sprint("the page called console.", e.Type))
	case *log.EventEntryAdded:
		// Violations of the Content-Security-Policy are among these.
		if e.Entry.Level == log.EntryLevelError && (!t.outage || e.Entry.Source != log.EntrySourceNetwork) {
			t.faults = append(t.faults, e.Entry.Text+" at "+e.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		t.checkOrigin(e.Request.URL)
	case *network.EventWebSocketCreated:
		t.checkOrigin(e.URL)
	}
}

func (t *tab) checkOrigin(address string) {
	own := []string{"http://" + t.host + "/", "ws://" + t.host + "/", "blob:http://" + t.host + "/", "data:"}
	if !slices.ContainsFunc(own, func(prefix string) bool { return strings.HasPrefix(address, prefix) }) {
		t.faults = append(t.faults, "a request to "+address)
	}
}

func (t *tab) expectOutage() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outage = true
}

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	GinkgoHelper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	Expect(chromedp.Do(ctx, steps...)).To(Succeed())
}

func call[P, R any](t *tab, command cdp.Command[P, R], params P) {
	GinkgoHelper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	Expect(chromedp.Call(ctx, command, params)).Error().NotTo(HaveOccurred())
}

func evaluate[T any](t *tab, format string, args ...any) T {
	GinkgoHelper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	Expect(err).NotTo(HaveOccurred())
	return value
}

func (t *tab) count(selector string) func() int {
	return func() int {
		return evaluate[int](t, "[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).length", selector)
	}
}

// shows waits until something that matches is visible.
func (t *tab) shows(selector string) {
	GinkgoHelper()
	Eventually(t.count(selector)).ShouldNot(BeZero(), "the page should show %s", selector)
}

// text is that of all that matches, as a person reads it.
func (t *tab) text(selector string) func() string {
	return func() string {
		return evaluate[string](t, `[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, selector)
	}
}
