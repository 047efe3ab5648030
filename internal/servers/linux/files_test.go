//go:build linux

package linux

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/servers/linux/workspace/worker"
)

func (s *running) readFile(path string) toolReply {
	GinkgoHelper()
	return s.call("workspace_read", map[string]string{"path": path})
}

func (s *running) writeFile(path, content string) toolReply {
	GinkgoHelper()
	return s.call("workspace_write", map[string]string{"path": path, "content": content})
}

func (s *running) editFile(path, old, replacement string) toolReply {
	GinkgoHelper()
	return s.call("workspace_edit", map[string]string{"path": path, "old": old, "new": replacement})
}

func answering(text any) OmegaMatcher {
	return And(HaveField("IsError", false), HaveField("Content", ContainElement(HaveField("Text", text))))
}

func failingWith(reason string) OmegaMatcher {
	return And(HaveField("IsError", true), HaveField("Content", ConsistOf(HaveField("Text", ContainSubstring(reason)))))
}

func modeOf(path string) fs.FileMode {
	GinkgoHelper()
	info, err := os.Lstat(path)
	Expect(err).NotTo(HaveOccurred())
	return info.Mode()
}

var _ = Describe("workspace_read", func() {
	DescribeTable("gives lines, and says which", func(opts Options, env ...string) {
		s := start(opts, env...)
		reply := s.call("workspace_read", map[string]any{"path": "notes", "offset": 2, "limit": 1, "api_key": "ignored"})
		Expect(reply.StructuredContent).To(MatchJSON(`{"content":"apple\n","first_line":2,"last_line":2,"more":true}`))
		Expect(reply).To(And(answering("apple\n"), answering("[Lines 2 to 2. More follow from offset 3.]")))
	},
		Entry("under ReadOnly", Options{}),
		Entry("in a Shell", Options{Access: Shell}),
		Entry("without Landlock", Options{InPod: true}, noLandlock+"=1"),
	)

	It("gives an image as an image, and another binary file as its size and type", func() {
		s := start(Options{})
		var picture bytes.Buffer
		Expect(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2)))).To(Succeed())
		write(s.workspace+"/picture", picture.String())
		call := map[string]any{"name": "workspace_read", "arguments": map[string]string{"path": "picture"}}
		Expect(s.request("tools/call", call)).To(MatchJSON(fmt.Sprintf(
			`{"content":[{"type":"image","mimeType":"image/png","data":%q}]}`, base64.StdEncoding.EncodeToString(picture.Bytes()))))

		Expect(os.Truncate(s.workspace+"/picture", 1<<30)).To(Succeed())
		Expect(s.readFile("picture")).To(answering(ContainSubstring(`"size":1073741824,"type":"image/png"`)))
		write(s.workspace+"/packed", "\x1f\x8b\x08\x00")
		Expect(s.readFile("packed")).To(answering(ContainSubstring(`"size":4,"type":"application/x-gzip"`)))
	})

	It("reads /proc and UTF-16, and says what else a path is", func() {
		s := start(Options{})
		Expect(s.readFile("/proc/meminfo")).To(answering(HavePrefix("MemTotal:")))
		write(s.workspace+"/wide", "\xff\xfe\xe9\x00\n\x00")
		Expect(s.readFile("wide")).To(answering("é\n"))
		Expect(syscall.Mkfifo(s.workspace+"/fifo", 0o600)).To(Succeed())
		for path, reason := range map[string]string{
			".": "is a directory", "fifo": "is a FIFO", "/dev/zero": "is a device", "gone": "no such file", "a\x00": "no NUL",
		} {
			Expect(s.readFile(path)).To(failingWith(reason))
		}
	})
})

var _ = Describe("workspace_write and workspace_edit", func() {
	It("make parents, keep the mode, and write through links", func() {
		s := start(Options{Access: Shell})
		Expect(s.writeFile("~/a/b/c", "one\n").StructuredContent).To(MatchJSON(`{"created":true,"size":4}`))
		Expect(s.run("chmod 751 a/b/c; ln -s a/b deep; ln -s c a/b/link; ln -s ../later a/b/dangling")).To(printing(""))
		Expect(s.writeFile("deep/link", "one\r\ntwo\r\n").StructuredContent).To(MatchJSON(`{"created":false,"size":10}`))
		Expect(s.editFile("deep/link", "two\n", "2\n3\n").StructuredContent).To(MatchJSON(`{"line":2}`))
		Expect(os.ReadFile(s.workspace + "/a/b/c")).To(BeEquivalentTo("one\r\n2\r\n3\r\n"))
		Expect(modeOf(s.workspace + "/a/b/c")).To(BeEquivalentTo(0o751))
		Expect(s.writeFile("deep/dangling", "new").IsError).To(BeFalse())
		Expect(s.run("cat a/later; ls -AF a/b")).To(printing("newc*\ndangling@\nlink@\n"))
	})

	It("replace a file just where a command could write to it, and keep its owner", func() {
		s := start(Options{Access: Shell})
		before := s.run("chmod 444 notes; chown 12:34 notes; stat -c '%a %u %g' notes").Stdout
		writable := s.run("true >> notes").Success // as it is for root
		Expect(s.editFile("notes", "pear", "plum").IsError).To(Equal(!writable))
		Expect(s.writeFile("notes", "").IsError).To(Equal(!writable))
		Expect(s.run("stat -c '%a %u %g' notes; mkfifo fifo")).To(printing(before))
		for path, reason := range map[string]string{
			".": "is a directory", "new/": "ends in a slash", "fifo": "is a FIFO", "notes/x": "not a directory",
		} {
			Expect(s.writeFile(path, "x")).To(failingWith(reason))
		}
		Expect(s.editFile("gone/file", "a", "b")).To(failingWith("no such file"))
		Expect(s.run("ls -A")).To(printing("fifo\nnotes\n"))
	})

	It("write in place to a file whose directory is closed, as a command can", func() {
		dir := GinkgoT().TempDir()
		write(dir+"/token", secret)
		write(dir+"/beside", "one\n")
		s := start(Options{Access: Shell, Credentials: []string{dir + "/token"}})
		Expect(s.run("touch " + dir + "/new").Success).To(BeFalse())
		Expect(s.run("echo two >> " + dir + "/beside")).To(printing(""))
		Expect(s.editFile(dir+"/beside", "one", "a longer line").IsError).To(BeFalse())
		Expect(os.ReadFile(dir + "/beside")).To(BeEquivalentTo("a longer line\ntwo\n"))
		Expect(s.writeFile(dir+"/beside", "short").StructuredContent).To(MatchJSON(`{"created":false,"size":5}`))
		Expect(os.ReadFile(dir + "/beside")).To(BeEquivalentTo("short"))
		Expect(s.writeFile(dir+"/new", "x")).To(failingWith("permission denied"))
		Expect(s.writeFile("/proc/self/comm", "x")).To(failingWith("use a command"))
		Expect(s.run("ls -A")).To(printing("notes\n"))
	})

	It("keep an encoding that a read reports, or refuse", func() {
		s := start(Options{Access: Shell})
		write(s.workspace+"/marked", "\uFEFF")
		Expect(s.readFile("marked").StructuredContent).To(MatchJSON(
			`{"content":"","first_line":0,"last_line":0,"more":false,"total_lines":0,"encoding":"utf-8-bom"}`))
		Expect(s.writeFile("marked", "a").StructuredContent).To(MatchJSON(`{"created":false,"size":4}`))
		write(s.workspace+"/latin", "caf\xe9")
		Expect(s.writeFile("latin", s.readFile("latin").Content[0].Text)).To(failingWith("would be lost"))
		Expect(os.ReadFile(s.workspace + "/latin")).To(BeEquivalentTo("caf\xe9"))
	})

	It("lose none of the edits that come at once", func(ctx SpecContext) {
		dir := GinkgoT().TempDir()
		e, err := newExecutor(Options{Access: Shell, Workspace: dir})
		Expect(err).NotTo(HaveOccurred())
		s := server.NewMCPServer("test", "1")
		e.files().AddTools(s)
		const letters = "abcdefgh"
		padding := strings.Repeat(".", 1<<20) // so that the edits overlap
		write(dir+"/file", padding+letters)
		var editors sync.WaitGroup
		for letter := range strings.SplitSeq(letters, "") {
			editors.Go(func() {
				defer GinkgoRecover()
				var call mcp.CallToolRequest
				call.Params.Arguments = json.RawMessage(fmt.Sprintf(`{"path":"file","old":%q,"new":%q}`, letter, strings.ToUpper(letter)))
				Expect(s.GetTool("workspace_edit").Handler(ctx, call)).To(HaveField("IsError", false))
			})
		}
		editors.Wait()
		content, err := os.ReadFile(dir + "/file")
		Expect(strings.TrimPrefix(string(content), padding), err).To(Equal("ABCDEFGH"))
	})
})

var _ = Describe("The file tools", func() {
	DescribeTable("reach no credential, by any path", func(access Access) {
		dir := GinkgoT().TempDir()
		for _, name := range []string{"token", "mcp.yaml", "state/batches"} {
			write(dir+"/"+name, secret)
		}
		write(dir+"/beside", "public")
		hidden := []string{dir + "/token", dir + "/mcp.yaml", dir + "/state", dir + "/later"}
		s := start(Options{Access: access, Credentials: hidden}, "SAUCER_TOKEN="+secret)
		environ := fmt.Sprintf("/proc/%d/environ", s.pid)
		for i, path := range []string{hidden[0], hidden[1], dir + "/state/batches", "/proc/self/root" + hidden[0], environ} {
			link := fmt.Sprint("link", i)
			Expect(os.Symlink(path, s.workspace+"/"+link)).To(Succeed())
			Expect(s.readFile(path)).To(failingWith("permission denied"), path)
			Expect(s.readFile(link)).To(failingWith("permission denied"), path)
			if access == Shell {
				Expect(s.writeFile(link, "mine").IsError).To(BeTrue(), path)
				Expect(s.editFile(link, secret, "mine")).To(failingWith("permission denied"), path)
			}
		}
		if access == Shell {
			Expect(s.writeFile(dir+"/later", "mine")).To(failingWith("permission denied"))
			Expect(s.writeFile(dir+"/state/new", "mine")).To(failingWith("permission denied"))
		}
		Expect(os.ReadFile(hidden[0])).To(BeEquivalentTo(secret))
		Expect(s.readFile(dir + "/beside")).To(answering("public"))
		Expect(s.readFile("/proc/self/environ")).To(answering(And(ContainSubstring("PATH="), Not(ContainSubstring(secret)))))
	}, Entry(nil, ReadOnly), Entry(nil, Shell))

	It("read no dot file of the home under ReadOnly", func() {
		home := GinkgoT().TempDir()
		write(home+"/.ssh/key", secret)
		write(home+"/.gitconfig", "opened")
		s := start(Options{Read: []string{"~/.gitconfig"}}, "HOME="+home)
		Expect(os.Symlink(home+"/.ssh", s.workspace+"/link")).To(Succeed())
		Expect(s.readFile("~/.ssh/key")).To(failingWith("permission denied"))
		Expect(s.readFile("link/key")).To(failingWith("permission denied"))
		Expect(s.readFile("~/.gitconfig")).To(answering("opened"))
	})
})

var _ = It("A worker does not wait for the initialisation of the network's packages", func() {
	command := worker.Command()
	cmd := exec.Command(command.Path)
	cmd.Args, cmd.Env = command.Args, []string{"GODEBUG=inittrace=1"}
	trace, err := cmd.CombinedOutput()
	Expect(err).To(MatchError("exit status 1"), "it has had no request")
	Expect(string(trace)).To(And(ContainSubstring("\ninit os @"), Not(ContainSubstring("\ninit net @"))))
})
