//go:build linux

package linux

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// alive does not count a zombie, which may wait long for a container's first process to reap it.
func alive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

var _ = Describe("execute_command", func() {
	It("answers in UFO's shape, and ignores the api_key that UFO's prompts pass", func() {
		reply := start(Options{}).call("execute_command", map[string]string{"command": "uname", "api_key": "any"})
		Expect(reply.StructuredContent).To(MatchJSON(`{"success":true,"exit_code":0,"stdout":"Linux\n","stderr":""}`))
	})

	DescribeTable("is marked read-only only where it is", func(access Access, readOnly bool) {
		var list struct {
			Tools []struct {
				Name        string
				Annotations struct{ ReadOnlyHint bool }
			}
		}
		Expect(json.Unmarshal(start(Options{Access: access}).request("tools/list", struct{}{}), &list)).To(Succeed())
		want := []OmegaMatcher{
			And(HaveField("Name", "execute_command"), HaveField("Annotations.ReadOnlyHint", readOnly)),
			And(HaveField("Name", "get_system_info"), HaveField("Annotations.ReadOnlyHint", true)),
		}
		want = append(want, And(HaveField("Name", "workspace_read"), HaveField("Annotations.ReadOnlyHint", true)))
		if access == Shell {
			for _, name := range []string{"workspace_write", "workspace_edit"} {
				want = append(want, And(HaveField("Name", name), HaveField("Annotations.ReadOnlyHint", false)))
			}
			jobs := map[string]bool{"job_start": false, "job_input": false, "job_stop": false, "job_output": true, "job_list": true}
			for name, hint := range jobs {
				want = append(want, And(HaveField("Name", name), HaveField("Annotations.ReadOnlyHint", hint)))
			}
		}
		Expect(list.Tools).To(ConsistOf(want))
	}, Entry(nil, ReadOnly, true), Entry(nil, Shell, false))

	It("runs bash in a Shell, where files persist and variables do not", func() {
		s := start(Options{Access: Shell})
		Expect(s.run("export A=1; mkdir d && sort -u notes | tr a-z A-Z > out; mv out d/")).To(printing(""))
		Expect(s.run(`[[ -z $A ]] && echo "$(cat ~/d/out)"`)).To(printing("APPLE\nPEAR\n"))
	})

	It("runs in cwd, and names one that is no directory", func() {
		s := start(Options{})
		write(s.workspace+"/sub/inner", "")
		for _, cwd := range []string{"sub", s.workspace + "/sub", "~/sub"} {
			Expect(s.execute(commandArgs{Command: "echo *", Timeout: 60, Cwd: cwd})).To(printing("inner\n"), cwd)
		}
		Expect(s.execute(commandArgs{Command: "ls", Cwd: "notes"})).To(refusal("notes is not a directory"))
		Expect(s.execute(commandArgs{Command: "ls", Cwd: "gone"})).To(refusal("gone: no such file"))
	})

	It("fails with the exit code and both outputs", func() {
		s := start(Options{Access: Shell})
		Expect(s.run("echo out; echo err >&2; exit 3")).To(Equal(
			commandResult{Error: "the command exited with code 3", ExitCode: 3, Stdout: "out\n", Stderr: "err\n"}))
		Expect(s.run("kill -TERM $$")).To(HaveField("ExitCode", 143))
		Expect(start(Options{}).run("cat notes gone")).To(And(
			HaveField("ExitCode", 1), HaveField("Stdout", HavePrefix("pear")), HaveField("Stderr", ContainSubstring("gone"))))
	})

	It("kills every process of a command that times out, and keeps its output", func() {
		// With set -m, the second child has a process group of its own.
		result := start(Options{Access: Shell}).execute(commandArgs{Timeout: 3,
			Command: `trap '' TERM; echo $$; sleep 300 & echo $!; set -m; sleep 300 & echo $!; echo err >&2; wait`})
		Expect(result).To(And(HaveField("ExitCode", 124), HaveField("Error", ContainSubstring("timed out after 3 s")), HaveField("Stderr", "err\n")))
		Expect(strings.Fields(result.Stdout)).To(HaveLen(3))
		for pid := range strings.FieldsSeq(result.Stdout) {
			Eventually(alive).WithArguments(pid).Should(BeFalse())
		}
	})

	It("counts a timeout below one second as one", func() {
		Expect(start(Options{}).execute(commandArgs{Command: "tail -f notes", Timeout: -5})).To(And(
			HaveField("ExitCode", 124), HaveField("Error", ContainSubstring("timed out after 1 s"))))
	})

	It("does not blame its timeout for the caller's deadline", func(ctx SpecContext) {
		e, err := newExecutor(Options{})
		Expect(err).NotTo(HaveOccurred())
		for _, patience := range []time.Duration{0, 200 * time.Millisecond} {
			call, cancel := context.WithTimeout(ctx, patience)
			DeferCleanup(cancel)
			Expect(e.execute(call, commandArgs{Command: "tail -f /dev/null", Timeout: 60})).To(And(
				HaveField("ExitCode", 137), HaveField("Error", ContainSubstring("cancelled"))))
		}
	})

	It("returns while a child runs on in the background", func() {
		s := start(Options{Access: Shell})
		result := s.run("sleep 300 & echo -n $!")
		Expect(alive(result.Stdout)).To(BeTrue())
		Expect(s.run("kill " + result.Stdout)).To(printing(""))
	})

	It("caps each output, and says so", func() {
		s := start(Options{Access: Shell})
		Expect(s.run("yes | head -c 1048576")).To(And(HaveField("Truncated", false), HaveField("Stdout", HaveLen(1<<20))))
		result := s.run("yes | head -c 1048586; yes | head -c 1048596 >&2")
		Expect([]bool{result.Success, result.Truncated}).To(HaveEach(true))
		half := strings.Repeat("y\n", 1<<18)
		Expect(strings.Split(result.Stdout, half)).To(Equal([]string{"", "\n[10 bytes of output were dropped here]\n", ""}))
		Expect(strings.Split(result.Stderr, half)).To(Equal([]string{"", "\n[20 bytes of output were dropped here]\n", ""}))
	})

	It("keeps the start and the end of a long output, in whole characters", func() {
		s := start(Options{})
		whole := "the start" + strings.Repeat("€", 1<<20) + "error: at the end\n"
		write(s.workspace+"/long", whole)
		parts := strings.SplitN(s.run("cat long").Stdout, "\n", 3)
		head, tail := parts[0], parts[2]
		Expect([]int{len(head), len(tail)}).To(HaveEach(1<<19 - 2))
		Expect([]bool{strings.HasPrefix(whole, head), strings.HasSuffix(whole, tail)}).To(HaveEach(true))
		Expect(parts[1]).To(Equal(fmt.Sprintf("[%d bytes of output were dropped here]", len(whole)-len(head)-len(tail))))
	})

	It("takes a timeout of any size", func() {
		s := start(Options{})
		for _, timeout := range []json.Number{"600", "9223372037", "9223372036854775807", "1e30"} {
			reply := s.call("execute_command", map[string]any{"command": "uname", "timeout": timeout})
			Expect(reply.IsError).To(BeFalse(), reply.Content[0].Text)
		}
		var given seconds
		Expect(json.Unmarshal([]byte("86400"), &given)).To(Succeed())
		Expect(duration(float64(given))).To(Equal(24 * time.Hour))
	})

	It("replaces bytes that are not UTF-8", func() {
		Expect(start(Options{Access: Shell}).run(`printf 'é\xff<'`)).To(printing("é\uFFFD<"))
	})
})

var _ = DescribeTable("The handshake says where state lives, and offers transfers", func(access Access, want string) {
	var hello struct {
		Capabilities struct{ Experimental map[string]json.RawMessage }
	}
	Expect(json.Unmarshal(start(Options{Access: access}).hello, &hello)).To(Succeed())
	declared := hello.Capabilities.Experimental
	Expect(declared["dev.saucer/files"]).To(MatchJSON(`{}`))
	Expect(declared["dev.saucer/state"]).To(MatchJSON(`{"scope":"` + want + `"}`))
	Expect(strings.Contains(string(declared["dev.saucer/watch"]), `"jobs":true`)).To(Equal(access == Shell))
}, Entry(nil, ReadOnly, "none"), Entry(nil, Shell, "server"))

var _ = Describe("get_system_info", func() {
	DescribeTable("reports the kernel, uptime, memory and disks", func(opts Options, env ...string) {
		var info map[string]string
		Expect(json.Unmarshal(start(opts, env...).call("get_system_info", nil).StructuredContent, &info)).To(Succeed())
		Expect(info).To(And(HaveLen(4),
			HaveKeyWithValue("uname", HavePrefix("Linux ")), HaveKeyWithValue("uptime", ContainSubstring("load average")),
			HaveKeyWithValue("memory", ContainSubstring("Mem:")), HaveKeyWithValue("disk", ContainSubstring("Filesystem"))))
	},
		Entry("under ReadOnly", Options{}),
		Entry("in a Shell", Options{Access: Shell}),
		Entry("in a pod without Landlock", Options{InPod: true}, noLandlock+"=1"),
	)

	It("keeps the other answers when one program fails", func() {
		bin := GinkgoT().TempDir()
		write(bin+"/free", "#!/bin/sh\necho broken >&2; exit 1\n")
		var info systemInfo
		Expect(json.Unmarshal(start(Options{}, "PATH="+bin).call("get_system_info", nil).StructuredContent, &info)).To(Succeed())
		Expect(info).To(And(HaveField("Memory", "Error: the command exited with code 1\nbroken"), HaveField("Uname", HavePrefix("Linux "))))
	})
})

var _ = DescribeTable("Without Landlock, nothing runs", func(opts Options) {
	s := start(opts, noLandlock+"=1")
	Expect(s.run("uname")).To(refusal("the kernel offers no Landlock"))
	Expect(s.call("get_system_info", nil)).To(And(
		HaveField("IsError", true), HaveField("Content", ConsistOf(HaveField("Text", ContainSubstring("no Landlock"))))))
},
	Entry("outside a pod", Options{}),
	Entry("in a Shell outside a pod", Options{Access: Shell}),
	Entry("in a pod that holds a credential", Options{InPod: true, Credentials: []string{"/nonexistent/token"}}),
)

var _ = DescribeTable("Wrong start_args are explained", func(args, message string) {
	Expect(Local(context.Background(), strings.Fields(args), nil)).Error().To(MatchError(ContainSubstring(message)))
},
	Entry(nil, "--access shell", "choose ReadOnly or Shell"),
	Entry(nil, "--access Shell", "add --workspace"),
	Entry(nil, "--access Shell --workspace . --allow jq", "remove --allow"),
	Entry(nil, "--allow jq,yq", "one program's name"),
	Entry(nil, "--allow ./jq", "absolute path"),
	Entry(nil, "--workspace /nonexistent", "workspace: stat /nonexistent"),
	Entry(nil, "--in-pod", "the flags are"),
	Entry(nil, "Shell", `unexpected "Shell"`),
)

var _ = It("A Shell does not start without bash, and ReadOnly needs none", func() {
	empty := GinkgoT().TempDir()
	GinkgoT().Setenv("PATH", empty)
	DeferCleanup(func(before string) { systemPath = before }, systemPath)
	systemPath = empty
	Expect(newExecutor(Options{Access: Shell, Workspace: empty})).Error().To(MatchError(ContainSubstring("bash is not installed")))
	Expect(newExecutor(Options{})).NotTo(BeNil())
})

var _ = It("The description of execute_command names its limits", func() {
	tools := func(opts Options) string { return string(start(opts).request("tools/list", struct{}{})) }
	Expect(tools(Options{Access: Shell})).To(ContainSubstring("over 1 MiB only the start and the end"))
	Expect(tools(Options{})).To(And(ContainSubstring("over 1 MiB"), ContainSubstring("Python takes only --version")))
})
