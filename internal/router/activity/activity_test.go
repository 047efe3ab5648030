package activity_test

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/router/activity"
)

var everybody = activity.Viewer{All: true}

func start(h *activity.History, id, asker, session string) activity.Handle {
	command := activity.Command{ID: id, Asker: asker, Owner: asker, Agent: "A", Root: "default", Tool: "click", Started: time.Now()}
	handle, _ := h.Start(&command, session)
	return handle
}

func run(h *activity.History, id, asker, session string, contents *activity.Contents) {
	handle := start(h, id, asker, session)
	handle.Place(activity.Place{Server: "S", Device: "desk"})
	if contents != nil {
		handle.Keep(contents)
	}
	handle.End(activity.Ending{Status: "success"})
}

func all(h *activity.History) []activity.Command {
	reader := h.Follow(everybody)
	defer reader.Close()
	commands, _ := reader.Read()
	return commands
}

func withID(id string) OmegaMatcher { return HaveField("ID", id) }

func TestANoisyCallerLosesItsOwnCommands(t *testing.T) {
	for name, noise := range map[string]func(i int) (asker, session string){
		"on one computer":      func(int) (string, string) { return "noisy", "" },
		"on ever new ones":     func(i int) (string, string) { return "noisy", strconv.Itoa(i) },
		"under the same token": func(int) (string, string) { return "quiet", "other" },
	} {
		t.Run(name, func(t *testing.T) {
			var h activity.History
			run(&h, "first", "quiet", "", nil)
			asker, session := noise(0)
			start(&h, "long", asker, session)
			for i := range 2 * activity.MaxCommands {
				asker, session := noise(i)
				run(&h, strconv.Itoa(i), asker, session, nil)
			}
			latest := withID(strconv.Itoa(2*activity.MaxCommands - 1))
			NewWithT(t).Expect(all(&h)).To(And(HaveLen(activity.MaxCommands), ContainElements(withID("first"), withID("long"), latest)))
		})
	}
}

func TestPicturesMakeRoomBeforeArgumentsDo(t *testing.T) {
	g := NewWithT(t)
	var h activity.History
	h.Audit(true)
	contents := &activity.Contents{Pictures: []activity.Picture{{Data: make([]byte, 1<<20)}}}
	run(&h, "first", "quiet", "", contents)
	for i := range 100 {
		run(&h, strconv.Itoa(i), "noisy", "", contents)
	}
	commands, pictures := all(&h), 0
	for _, c := range commands {
		pictures += c.Images
	}
	g.Expect(pictures).To(Equal(activity.MaxPictureBytes >> 20))
	g.Expect([]int{commands[0].Images, commands[1].Images, commands[100].Images}).To(Equal([]int{1, 0, 1}))
	g.Expect(commands).To(HaveEach(HaveField("Contents", true)))

	large := activity.NewContents("", make([]byte, activity.MaxArgumentBytes))
	for i := range 20 {
		run(&h, fmt.Sprint("large", i), "noisy", "", large)
	}
	commands = all(&h)
	g.Expect([]bool{commands[0].Contents, commands[101].Contents, commands[120].Contents}).To(Equal([]bool{true, false, true}))

	h.Audit(false)
	g.Expect(all(&h)).To(HaveEach(HaveField("Contents", false)))
}

func TestAStalledReaderLearnsTheEndOfWhatItKnowsAndCountsTheRest(t *testing.T) {
	g := NewWithT(t)
	var h activity.History
	reader, stranger := h.Follow(everybody), h.Follow(activity.Viewer{Owner: "other"})
	known := start(&h, "known", "", "")
	reader.Read()
	known.End(activity.Ending{})
	for i := range activity.MaxCommands + 5 {
		run(&h, strconv.Itoa(i), "", "", nil)
	}
	known.Wait("it is too late for this")
	commands, missed := reader.Read()
	g.Expect(missed).To(Equal(5))
	g.Expect(commands).To(And(HaveLen(activity.MaxCommands+1), HaveEach(HaveField("State", activity.Done))))
	g.Expect(commands[0].ID).To(Equal("known"))
	g.Expect(stranger.Read()).To(BeEmpty())
}

func TestContentsAreErasedAfterTheLastRecording(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var h activity.History
		scope := activity.Scope{Viewer: everybody, Agent: "A", Root: "default"}
		stopFirst, stopSecond := h.Record(scope), h.Record(scope)
		run(&h, "1", "", "", activity.NewContents("file:///notes", nil))
		stopFirst()
		time.Sleep(2 * activity.Grace)
		stopSecond()
		time.Sleep(activity.Grace - time.Second)
		g.Expect(all(&h)).To(ConsistOf(HaveField("Name", "file:///notes")))
		time.Sleep(2 * time.Second)
		g.Expect(all(&h)).To(ConsistOf(And(HaveField("Contents", false), HaveField("Name", ""))))
	})
}

func TestPicturesAreFoundInEachForm(t *testing.T) {
	const gif = "GIF89a\x01\x00\x01\x00\x80\x00\x00\xff\xff\xff\xff\xff\xff!\xf9\x04\x00\x00;"
	const note = "[picture 1: image/gif, 25 bytes]"
	encoded := base64.StdEncoding.EncodeToString([]byte(gif))
	for _, c := range []struct{ result, blocks, want string }{
		{`"data:image/png;base64,` + encoded + `"`, `[{"data":"` + encoded + `"}]`, `"` + note + `"`},
		{`[{"type":"image","data":"` + strings.ReplaceAll(encoded, "/", `\/`) + `"}]`, ``, `[{"type":"image","data":"` + note + `"}]`},
		{`"{\"a\":\"data:image/gif;base64,` + encoded + `\"}"`, ``, `"{\"a\":\"` + note + `\"}"`},
		{`{"size":1}`, `[{"resource":{"blob":"` + encoded + `"}}]`, `{"size":1}`},
	} {
		contents := activity.Contents{}.WithResult([]byte(c.result), []byte(c.blocks), "")
		NewWithT(t).Expect(string(contents.Result)).To(Equal(c.want))
		NewWithT(t).Expect(contents.Pictures).To(Equal([]activity.Picture{{Type: "image/gif", Data: []byte(gif)}}))
	}
	drawing := `"data:image/png;base64,` + base64.StdEncoding.EncodeToString([]byte("<svg><text>no picture</text></svg>")) + `"`
	NewWithT(t).Expect(activity.Contents{}.WithResult([]byte(drawing), nil, "").Pictures).To(BeEmpty())
}

func TestALongTextIsCutAndStillReads(t *testing.T) {
	contents := activity.Contents{}.WithResult([]byte(`"`+strings.Repeat(`\u00e9`, activity.MaxResultBytes)+`"`), nil, "")
	text, _ := contents.PlainResult()
	NewWithT(t).Expect(text).To(Equal(strings.Repeat("é", (activity.MaxResultBytes-1)/6)))
	NewWithT(t).Expect(contents.Cut).To(BeTrue())
}

func full() *activity.History {
	h := new(activity.History)
	for range activity.MaxCommands + 1 {
		run(h, "id", "ci", "", nil)
	}
	return h
}

func TestACommandAllocatesNothing(t *testing.T) {
	h := full()
	NewWithT(t).Expect(testing.AllocsPerRun(100, func() { run(h, "id", "ci", "", nil) })).To(BeZero())
}

func BenchmarkCommand(b *testing.B) {
	h := full()
	b.ReportAllocs()
	for b.Loop() {
		run(h, "id", "ci", "", nil)
	}
}
