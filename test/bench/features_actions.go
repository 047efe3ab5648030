package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// expect makes a call, whose result must have a text and at least some bytes.
func expect(ctx context.Context, through door, c call, text string, least int) error {
	value, err := through(ctx, c)
	if err == nil && (len(value) < least || !bytes.Contains(value, []byte(text))) {
		return fmt.Errorf("the result lacks %q, or has under %d bytes: %.300s", text, least, value)
	}
	return err
}

func echoing(tool string, adjust func(*call)) action {
	return func(ctx context.Context, through door, size int) error {
		text := rand.Text()[:8]
		c := call{tool: tool, with: with{"text": text, "pad": size - len(text)}}
		if adjust != nil {
			adjust(&c)
		}
		return expect(ctx, through, c, text, size)
	}
}

func reading(label string) action {
	return func(ctx context.Context, through door, size int) error {
		return expect(ctx, through, call{resource: fmt.Sprint("text://size/", size, label)}, "A line", size)
	}
}

func commanding(tool string) action {
	return func(ctx context.Context, through door, size int) error {
		return expect(ctx, through, call{tool: tool, with: with{"command": "cat " + textFile(size)}}, lastWords, size)
	}
}

func runJob(ctx context.Context, through door, size int) error {
	state, err := through(ctx, call{tool: "job_start", with: with{"command": "cat " + textFile(size)}})
	id := gjson.GetBytes(state, "job_id").Str
	for cursor := int64(0); err == nil; {
		state, err = through(ctx, call{tool: "job_output", with: with{"job_id": id, "cursor": cursor, "wait": 5}})
		cursor = gjson.GetBytes(state, "cursor").Int()
		if gjson.GetBytes(state, "running").Bool() || gjson.GetBytes(state, "more").Bool() {
			continue
		}
		if err == nil && cursor != int64(size) {
			return fmt.Errorf("the job has ended after %d of %d bytes: %.300s", cursor, size, state)
		}
		break
	}
	return err
}

func readText(ctx context.Context, through door, size int) error {
	return expect(ctx, through, call{tool: "workspace_read", with: with{"path": textFile(size)}}, lastWords, size)
}

func writeText(ctx context.Context, through door, size int) error {
	c := call{tool: "workspace_write", with: with{"path": "written.txt", "content": textOf(size)}}
	return expect(ctx, through, c, fmt.Sprint(size), 0)
}

func (l *lab) download(ctx context.Context, through door, size int) error {
	return l.moved(ctx, through, call{from: ":" + textFile(size), to: l.path("copy.txt")}, size)
}

func (l *lab) upload(ctx context.Context, through door, size int) error {
	return l.moved(ctx, through, call{from: l.path(textFile(size)), to: ":copy.txt"}, size)
}

// moved removes the copy, so that none can pass for the next.
func (l *lab) moved(ctx context.Context, through door, c call, size int) error {
	if _, err := through(ctx, c); err != nil {
		return err
	}
	info, err := os.Stat(l.path("copy.txt"))
	if err == nil && info.Size() != int64(size) {
		err = fmt.Errorf("the copy has %d of %d bytes", info.Size(), size)
	}
	return errors.Join(err, os.Remove(l.path("copy.txt")))
}

func extracting(file string) action {
	return func(ctx context.Context, through door, pages int) error {
		c := call{tool: "extract_pdf_text", with: with{"pdf_path": file, "pages": fmt.Sprint("1-", pages)}}
		return expect(ctx, through, c, fmt.Sprintf("--- Page %d ---", pages), 1000*pages)
	}
}

// showSheet opens the workbook of some rows, and selects its window for a door's computer.
func (l *lab) showSheet(ctx context.Context, through door, rows int) error {
	name := fmt.Sprint("rows", rows, ".fods")
	if _, err := os.Stat(l.path(name)); err != nil {
		if err := os.WriteFile(l.path(name), workbookOf(rows), 0o600); err != nil {
			return err
		}
		open := call{tool: "run_shell", with: with{"bash_command": "libreoffice " + name}}
		if _, err := through(ctx, open); err != nil {
			return err
		}
	}
	return l.await(ctx, 50*time.Millisecond, func(ctx context.Context) error {
		windows, err := through(ctx, call{tool: "get_desktop_app_info", with: with{}})
		if err != nil {
			return err
		}
		for _, list := range []string{"@this", "result"} { // MCP has a list inside an object.
			if window := gjson.GetBytes(windows, fmt.Sprintf(`%s.#(name%%"*%s*")`, list, name)); window.Exists() {
				chosen := with{"id": window.Get("id").Str, "name": window.Get("name").Str}
				return expect(ctx, through, call{tool: "select_application_window", with: chosen}, name, 0)
			}
		}
		return fmt.Errorf("no window shows %s: %.300s", name, windows)
	})
}

const startOfPNG = "iVBORw0KGgo"

func capture(ctx context.Context, through door, _ int) error {
	return expect(ctx, through, call{tool: "screen_capture", with: with{}}, startOfPNG, 10*kib)
}

func readCells(ctx context.Context, through door, rows int) error {
	cells := with{"sheet_name": "Data", "start_row": 1, "start_col": 1, "end_row": rows, "end_col": sheetColumns}
	return expect(ctx, through, call{tool: "get_range_values", with: cells}, fmt.Sprint("item ", rows), 0)
}

func writeCells(ctx context.Context, through door, rows int) error {
	table := make([][]any, rows)
	for i := range table {
		table[i] = []any{fmt.Sprint("item ", i+1), i, "2024-01-01", i%2 == 0, fmt.Sprintf("=B%d*2", i+1)}
	}
	cells := with{"sheet_name": "Data", "start_row": 1, "start_col": 1, "table": table}
	return expect(ctx, through, call{tool: "insert_excel_table", with: cells}, fmt.Sprint(rows), 0)
}

func (l *lab) directly(server string, use action) baseline {
	return baseline{"the server, directly", func(ctx context.Context, size int) error {
		return use(ctx, l.direct[server], size)
	}}
}

func (l *lab) program(name string, words func(size int) []string) baseline {
	return baseline{name, func(ctx context.Context, size int) error {
		_, err := l.output(ctx, nil, words(size)...)
		return err
	}}
}

// copied has the file on the disk at its end, as the Shell has.
func (l *lab) copied() baseline {
	return l.program("`dd conv=fsync`", func(size int) []string {
		return []string{"dd", "if=" + textFile(size), "of=written.txt", "bs=1M", "conv=fsync"}
	})
}

// synced is the least that makes a call last: a note on the disk before it, and its result in a file.
func (l *lab) synced() baseline {
	return baseline{"the server, and one `fsync`", func(ctx context.Context, size int) error {
		journal, err := os.Create(filepath.Join(l.dir, "journal"))
		if err != nil {
			return err
		}
		_, noteErr := journal.WriteString(rand.Text())
		syncErr := journal.Sync()
		result, callErr := l.direct["echo"](ctx, call{tool: "echo", with: with{"text": "", "pad": size}})
		_, err = journal.Write(result)
		return errors.Join(noteErr, syncErr, callErr, err, journal.Close())
	}}
}

// encoded leaves out the capture, and times image/png at its quickest on the picture that the server took.
func (l *lab) encoded() baseline {
	pictures, inResult := map[int]image.Image{}, regexp.MustCompile(startOfPNG+`[\w+/=]+`)
	return baseline{"image/png alone", func(ctx context.Context, size int) error {
		if pictures[size] == nil {
			value, err := l.direct[desktop](ctx, call{tool: "screen_capture", with: with{}})
			if err != nil {
				return err
			}
			text := strings.NewReader(string(inResult.Find(value)))
			if pictures[size], err = png.Decode(base64.NewDecoder(base64.StdEncoding, text)); err != nil {
				return err
			}
		}
		return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(io.Discard, pictures[size])
	}}
}
