package worker

import (
	"bufio"
	"bytes"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestWorkspace(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Text in files")
}

func sniffHere(head []byte) (string, error) { return http.DetectContentType(head), nil }

var _ = DescribeTable("An edit changes only what it is asked to", func(content, old, replacement, want string) {
	edited, _, err := editContent([]byte(content), old, replacement, sniffHere)
	Expect(edited, err).To(Equal(want))
},
	Entry("CRLF, from LF", "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"),
	Entry("LF, from CRLF", "a\nb\n", "a\r\n", "x\r\ny\r\n", "x\ny\nb\n"),
	Entry("CR", "a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r"),
	Entry("mixed line ends", "a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "A\nb\nc\nD", "A\nb\r\nc\nD\r\n"),
	Entry("mixed ends of lines that all change", "a\nb\r\nc\nd", "a\nb\nc\nd", "A\nB\nC\nD", "A\nB\r\nC\nD"),
	Entry("a line added after the last", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
	Entry("an end that the last line lacks", "a\nb", "b\n", "c\n", "a\nc"),
	Entry("half of a CRLF", "a\r\nb\r\n", "a\r", "x\r", "x\r\nb\r\n"),
	Entry("a byte-order mark", "\uFEFFa\n", "a", "b", "\uFEFFb\n"),
	Entry("a byte-order mark in old", "\uFEFFa\n", "\uFEFFa", "b", "\uFEFFb\n"),
	Entry("UTF-16LE", "\xff\xfea\x00\r\x00\n\x00", "a\n", "é\n\n", "\xff\xfe\xe9\x00\r\x00\n\x00\r\x00\n\x00"),
	Entry("UTF-16BE", "\xfe\xff\x00a\x00b", "b", "😀", "\xfe\xff\x00a\xd8\x3d\xde\x00"),
	Entry("Latin-1, as it was read", "caf\xe9 = 1\n", "caf\uFFFD = 1", "caf\uFFFD = 2", "caf\xe9 = 2\n"),
	Entry("Latin-1 between two changes", "1\n\xe9\n2", "1\n\uFFFD\n2", "3\n\uFFFD\n4", "3\n\xe9\n4"),
	Entry("characters that share bytes", "é", "é", "è", "è"),
	Entry("text that begins like a bitmap", "BMW", "W", "X", "BMX"),
	Entry("text with a stray NUL", "a\x00b", "a", "c", "c\x00b"),
	Entry("everything", "a\n", "a\n", "", ""),
)

var _ = DescribeTable("An edit is refused", func(content, old, replacement, reason string) {
	_, _, err := editContent([]byte(content), old, replacement, sniffHere)
	Expect(err).To(MatchError(ContainSubstring(reason)))
},
	Entry(nil, "a", "", "x", "is empty"),
	Entry(nil, "a", "b", "x", "not found"),
	Entry(nil, "a\r\nb\na\n", "a\n", "x", "ambiguous, with matches on the lines 1, 3:"),
	Entry(nil, "aaa", "aa", "x", "ambiguous"),
	Entry(nil, "a\r\n", "a\r\n", "a\n", "the same"),
	Entry(nil, "a\x00\x00", "a", "b", "not text"),
	Entry(nil, "%PDF-1.7 a", "a", "b", "not text"),
	Entry(nil, "GIF89a\xff\xff a", " a", "b", "not text"),
	Entry(nil, "a a a", "a", "b", "several matches on line 1:"),
	Entry(nil, "\xff\xfea\x00\x00\xd8", "a", "b", "not valid UTF-16"),
	Entry(nil, "1\xe92", "1\uFFFD2", "3\uFFFD4", "would be lost"),
	Entry(nil, "caf\xe9 x", "x", "è", "iconv"),
)

var _ = It("An edit of any text reads back as a plain replacement, or changes nothing", func() {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(most int, pieces ...string) (made string) {
		for range random.IntN(most + 1) {
			made += pieces[random.IntN(len(pieces))]
		}
		return made
	}
	edits := 0
	for range 5000 {
		pieces := []string{"a", "b", "é", "è", "\n", "\r\n", "\xff"}
		head, old, tail := text(4, pieces...), text(6, pieces...), text(4, pieces...)
		replacement := text(6, "a", "c", "é", "\n")
		edited, _, err := substitute(head+old+tail, plain(old), replacement)
		if err == nil {
			edits++
			Expect(plain(edited)).To(Equal(plain(head) + replacement + plain(tail)))
			Expect(strings.HasPrefix(edited, head) && strings.HasSuffix(edited, tail)).To(BeTrue())
		}
	}
	Expect(edits).To(BeNumerically(">", 2000))
})

var long = strings.Repeat("€", MaxReplyBytes)

var _ = DescribeTable("Reading by lines", func(content string, offset, limit int, want Lines) {
	Expect(readLines(bufio.NewReader(strings.NewReader(content)), offset, 1, limit)).To(Equal(want))
},
	Entry("to the end", "a\r\n\xe9", 1, math.MaxInt, Lines{Content: "a\r\n\uFFFD", First: 1, Last: 2, Total: 2, Encoding: "unknown"}),
	Entry("to just the end", "a\nb\n", 2, 1, Lines{Content: "b\n", First: 2, Last: 2, Total: 2}),
	Entry("past the end", "a\nb\n", math.MaxInt, 1, Lines{Total: 2}),
	Entry("lines that end in CR alone", "a\rb\rc", 2, 1, Lines{Content: "b\r", First: 2, Last: 2, More: true}),
	Entry("a line that is drawn again", "a\rb\nc", 1, 1, Lines{Content: "a\rb\n", First: 1, Last: 1, More: true}),
	Entry("an empty file", "", 1, 1, Lines{}),
	Entry("up to a huge line", "a\n"+long, 1, 9, Lines{Content: "a\n", First: 1, Last: 1, More: true}),
	Entry("a huge line", long+"\nb", 1, 9,
		Lines{Content: long[:MaxReplyBytes-2], First: 1, Last: 1, More: true, Truncated: true, NextColumn: MaxReplyBytes - 1}),
	Entry("after a huge line", long+"\nb", 2, 9, Lines{Content: "b", First: 2, Last: 2, Total: 2}),
)

var _ = It("A huge line can be read to its end, column by column", func() {
	var whole strings.Builder
	for column := 1; column > 0; {
		part, err := readLines(bufio.NewReader(strings.NewReader("a\n"+long)), 2, column, 9)
		Expect(part.More, err).To(Equal(part.Truncated))
		whole.WriteString(part.Content)
		column = part.NextColumn
	}
	Expect(strings.Compare(whole.String(), long)).To(BeZero())
})

var _ = DescribeTable("A write over a file", func(old, content, want string) {
	Expect(spellLike([]byte(old), content)).To(Equal(want))
},
	Entry("keeps a byte-order mark", "\uFEFFa", "b", "\uFEFFb"),
	Entry("does not double it", "\uFEFFa", "\uFEFFb", "\uFEFFb"),
	Entry("keeps UTF-16", "\xff\xfea\x00", "é", "\xff\xfe\xe9\x00"),
	Entry("takes ASCII for Latin-1", "caf\xe9", "tea", "tea"),
	Entry("takes a U+FFFD that was there", "\uFFFD", "\uFFFD!", "\uFFFD!"),
	Entry("takes a new INI section", "debug=true\n", "[auth]\nuser=me\n", "[auth]\nuser=me\n"),
	Entry("takes a new index", "x = items\ny = rows[key] + 1", "x = items[key]\ny = rows[key]", "x = items[key]\ny = rows[key]"),
	Entry("takes an index for a field", "y = rows.first", "y = rows[key]", "y = rows[key]"),
	Entry("takes a new list", "x = 5", "x = [a]", "x = [a]"),
)

var _ = DescribeTable("A write is refused where it would lose what a read did not show", func(old, content, reason string) {
	Expect(spellLike([]byte(old), content)).Error().To(MatchError(ContainSubstring(reason)))
},
	Entry(nil, "caf\xe9 1", "caf\uFFFD 2", "U+FFFD"),
	Entry(nil, "\xff\xfea\x00\x00\xd8", "b\uFFFD", "U+FFFD"),
	Entry(nil, "caf\xe9", "café", "not UTF-8"),
	Entry(nil, "port: 1\ntoken: made-up\n", "port: 2\ntoken: [auth] # ours\n", "[auth]"),
	Entry(nil, "made-up-token\n", "[auth]\nmore\n", "[auth]"),
	Entry(nil, `{"a":1,"the service id":"0123456789abcdef"}`, `{"a":2,"the service id":"[SERVICE]"}`, "[SERVICE]"),
	Entry(nil, `{"a":1,"id":"0123456789abcdef"}`, `{"a":22,"id":"[SERVICE]"}`, "[SERVICE]"),
	Entry(nil, "https://old.example/0123456789abcdef/x", "https://new.example/[auth]/x", "[auth]"),
)

var _ = It("An image is whole only with its end", func() {
	picture := image.NewGray(image.Rect(0, 0, 9, 9))
	files := map[string]*bytes.Buffer{"image/png": {}, "image/jpeg": {}, "image/gif": {}}
	Expect(png.Encode(files["image/png"], picture)).To(Succeed())
	Expect(jpeg.Encode(files["image/jpeg"], picture, nil)).To(Succeed())
	Expect(gif.Encode(files["image/gif"], picture, nil)).To(Succeed())
	files["image/webp"] = bytes.NewBufferString("RIFF\x0c\x00\x00\x00WEBPVP8L\x00\x00\x00\x00")
	for kind, file := range files {
		data := file.Bytes()
		Expect(readBinary(bytes.NewReader(data), BinaryFile{Type: kind})).To(HaveField("Data", data), kind)
		Expect(readBinary(bytes.NewReader(data[:len(data)-3]), BinaryFile{Type: kind})).
			To(And(HaveField("Data", BeNil()), HaveField("Binary.Note", ContainSubstring("lacks its end"))), kind)
	}
})
