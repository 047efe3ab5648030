package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
)

const (
	pdfPages, sheetColumns = 20, 5
	lastWords              = "The end."

	english = "the of a router sends each command to its server and returns what happened without any change, " +
		"\"quoted\" files, windows or devices."
	arabic = "يرسل الموجه كل أمر إلى الخادم ثم يعيد ما حدث دون تغيير في الملفات أو النوافذ والأجهزة لا من على"
)

// prose is lines of some words in an order that is the same in each run.
func prose(vocabulary string, size int) string {
	const wordsInLine = 12
	words, order := strings.Fields(vocabulary), rand.New(rand.NewPCG(2, 2))
	var text strings.Builder
	for text.Len() < size {
		for range wordsInLine {
			text.WriteString(words[order.IntN(len(words))] + " ")
		}
		text.WriteString("\n")
	}
	return text.String()
}

var longText = sync.OnceValue(func() string { return prose(english, 16*mib) })

func textOf(size int) string { return longText()[:size-len(lastWords)] + lastWords }

func textFile(size int) string { return fmt.Sprint(size, ".txt") }

// writeInputs fills the workspace. LibreOffice makes the PDFs.
func (l *lab) writeInputs(ctx context.Context) error {
	const byteOrderMark, bytesOfPage = "\ufeff", 8 * kib
	files := map[string]string{
		"english.txt": byteOrderMark + prose(english, pdfPages*bytesOfPage),
		"arabic.txt":  byteOrderMark + prose(arabic, pdfPages*bytesOfPage),
	}
	for _, size := range []int{kib, 100 * kib, 16 * mib} {
		files[textFile(size)] = textOf(size)
	}
	err := os.Mkdir(l.path(""), 0o700)
	for name, text := range files {
		err = cmp.Or(err, os.WriteFile(l.path(name), []byte(text), 0o600))
	}
	if err == nil {
		_, err = l.output(ctx, nil, "soffice", "--headless", "--convert-to", "pdf", "english.txt", "arabic.txt")
	}
	return err
}

// workbookOf is in flat OpenDocument.
func workbookOf(rows int) []byte {
	const urn = "urn:oasis:names:tc:opendocument:xmlns:"
	book := fmt.Appendf(nil, `<?xml version="1.0"?>
<office:document xmlns:office="%soffice:1.0" xmlns:table="%[1]stable:1.0" xmlns:text="%[1]stext:1.0"
 office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.spreadsheet">
<office:body><office:spreadsheet><table:table table:name="Data">`, urn)
	for row := 1; row <= rows; row++ {
		book = fmt.Appendf(book, `<table:table-row><table:table-cell><text:p>item %d</text:p></table:table-cell>`, row)
		for column := 1; column < sheetColumns; column++ {
			book = fmt.Appendf(book, `<table:table-cell office:value-type="float" office:value="%d"/>`, row*column*7919)
		}
		book = append(book, "</table:table-row>"...)
	}
	return append(book, "</table:table></office:spreadsheet></office:body></office:document>"...)
}
