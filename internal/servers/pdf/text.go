package pdf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// A refusal is fixed text, so that none can quote a file.
const (
	encrypted = "it is encrypted: save a copy without the password, and read that"
	damaged   = "it is damaged, or not a PDF: get a complete copy"
	imageOnly = "it has only images or drawings, and no text: run it through OCR first"
	blank     = "it has no text: its pages are blank, or their content is damaged"
	tooLarge  = "it needs more memory than a PDF may take: split it, or save it with smaller images"
)

// errUnfinished leaves the rest of a file to another turn.
var errUnfinished = errors.New("the child is paused, or has grown too much")

// extract reads one file.
func extract(d *document, file *remoteFile, j job) answer {
	d.progress = j.Done
	text, err := d.read(file, j)
	switch {
	case d.memory.exhausted:
		return answer{Refusal: tooLarge, Spent: true}
	case errors.Is(err, errUnfinished):
		return answer{Unfinished: true, Spent: d.memory.isWorn()}
	case errors.Is(err, pdfiumerrors.ErrPassword), errors.Is(err, pdfiumerrors.ErrSecurity):
		return answer{Refusal: encrypted}
	case err != nil:
		// Any other error is a trap, which leaves PDFium's memory in an unknown state.
		return answer{Refusal: damaged, Spent: !errors.Is(err, pdfiumerrors.ErrFormat)}
	case j.Pages != nil && d.Page == 0:
		return answer{Refusal: fmt.Sprintf("it ends at page %d: ask for pages up to that", d.count)}
	case d.HasText, j.Pages != nil: // A refusal would speak of pages that were not read.
		return answer{Text: text, Spent: d.memory.isWorn()}
	case d.HasDamage:
		return answer{Refusal: damaged}
	case d.HasPictures:
		return answer{Refusal: imageOnly}
	}
	return answer{Refusal: blank}
}

type document struct {
	pdfium.Pdfium
	progress
	memory     *arena
	characters *characters
	paused     *atomic.Bool
	// count is the number of its pages.
	count int
	// labels counts the spans that have been given one.
	labels int
	handle references.FPDF_DOCUMENT
	// form is opened for the first field.
	form references.FPDF_FORMHANDLE
}

func (d *document) open(file *remoteFile) error {
	opened, err := d.OpenDocument(&requests.OpenDocument{FileReader: io.NewSectionReader(file, 0, file.size), FileReaderSize: file.size})
	if err == nil {
		d.handle, file.served = opened.Document, 0
	}
	return err
}

func (d *document) close() error {
	if d.form != "" {
		_, err := d.FPDFDOC_ExitFormFillEnvironment(&requests.FPDFDOC_ExitFormFillEnvironment{FormHandle: d.form})
		if err != nil {
			return err
		}
		d.form = ""
	}
	_, err := d.FPDF_CloseDocument(&requests.FPDF_CloseDocument{Document: d.handle})
	return err
}

// lighten opens the file anew when much of it has been read, as PDFium keeps every image that it has met.
func (d *document) lighten(file *remoteFile) error {
	if file.served < maxMemory/8 {
		return nil
	}
	if err := d.close(); err != nil {
		return err
	}
	return d.open(file)
}

// read sends the router each page as it is done, and returns the note on those that it leaves out.
func (d *document) read(file *remoteFile, j job) (string, error) {
	start := time.Now()
	if err := d.open(file); err != nil {
		return "", err
	}
	count, err := d.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: d.handle})
	if err != nil {
		return "", err
	}
	d.count = count.PageCount
	wanted := j.Pages
	if wanted == nil {
		wanted = pageSet{{1, lastPage}}
	}
	for number := range wanted.within(d.Page+1, d.count).each {
		if full := j.Room <= 0; full || d.Page > 0 && time.Since(start) > j.Patience {
			d.HasText = true
			return leftOut(wanted.within(number, d.count), full), d.close()
		}
		if d.Page > j.Done.Page && (d.memory.isWorn() || d.paused.Load()) {
			return "", cmp.Or(d.close(), errUnfinished)
		}
		sent, err := d.send(file, number)
		if err != nil || d.memory.exhausted {
			return "", err
		}
		j.Room -= sent
	}
	if j.Pages.exceeds(d.count) {
		return fmt.Sprintf("\n--- The file ends at page %d ---", d.count), d.close()
	}
	return "", d.close()
}

func leftOut(pages pageSet, isFull bool) string {
	cause := "the file's time is up"
	if isFull {
		cause = "the reply is full"
	}
	return fmt.Sprintf("\n--- Pages are left out, as %s: call extract_pdf_text with pages=%q ---", cause, pages)
}

// send reads one page for the router, and returns the length of its text.
func (d *document) send(file *remoteFile, number int) (int, error) {
	if err := d.lighten(file); err != nil {
		return 0, err
	}
	text, err := d.page(number - 1)
	if err != nil || d.memory.exhausted {
		return 0, err
	}
	text = fmt.Sprintf("\n--- Page %d ---\n%s", number, text)
	d.Page = number
	return len(text), file.answers.Encode(answer{Text: text, Done: d.progress})
}

// page returns a page's text, or a note in its place. PDFium closes a page when the next is loaded.
func (d *document) page(index int) (string, error) {
	page := requests.Page{ByIndex: &requests.PageByIndex{Document: d.handle, Index: index}}
	objects, err := d.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})
	if errors.Is(err, pdfiumerrors.ErrPage) {
		d.HasDamage = true
		return "[This page is damaged.]", nil
	} else if err != nil {
		return "", err
	}
	text, err := d.pageText(page)
	if err != nil {
		return "", err
	}
	fields, err := d.fields(page)
	switch {
	case strings.TrimSpace(text) != "":
		d.HasText = true
	case objects.Count > 0:
		d.HasPictures, text = true, "[This page has only images or drawings.]"
	}
	if len(fields) > 0 {
		d.HasText = true
		text = strings.TrimPrefix(text+"\n"+strings.Join(fields, "\n"), "\n")
	}
	return text, err
}

func (d *document) pageText(page requests.Page) (string, error) {
	loaded, err := d.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return "", err
	}
	count, err := d.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil {
		return "", err
	}
	var text string
	if count.Count > 0 {
		all, err := d.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: loaded.TextPage, Count: count.Count})
		if err != nil {
			return "", err
		}
		text = all.Text
	}
	if strings.ContainsFunc(text, rightToLeft) {
		if count.Count > maxGlyphs {
			d.memory.exhausted = true
			return "", nil
		}
		p := textPage{document: d, page: page, text: loaded.TextPage, spans: map[int]int{}}
		glyphs, err := p.glyphs(count.Count)
		if err != nil {
			return "", err
		}
		text = inReadingOrder(glyphs)
	}
	_, err = d.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage})
	// PDFium has two marks for a hyphen that ends a line.
	return strings.NewReplacer("\r\n", "\n", "\ufffe", "-\n", "\x02", "-\n", "\x00", "").Replace(text), err
}
