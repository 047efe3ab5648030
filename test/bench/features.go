package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
)

const kib, mib = 1 << 10, 1 << 20

// action does a feature's work once, through a door, and fails unless the result is right.
type action func(ctx context.Context, through door, size int) error

// feature is a row of the table for each of its sizes.
type feature struct {
	name  string
	sizes []int
	// unit is what a size counts, if not bytes.
	unit string
	// doors names those that have the feature, if not all do.
	doors []string
	// ruled chooses the routers with a policy.
	ruled bool
	// spends is true where each use takes something that is slow to come back, so a round has only one.
	spends bool
	// prepare, if set, runs once for each door and size, and is not timed.
	prepare, use action
	baseline     baseline
}

// baseline is the same work without Saucer, or else without the router.
type baseline struct {
	name string
	run  func(ctx context.Context, size int) error
}

func (l *lab) features() []feature {
	results, files := []int{16, mib}, []int{kib, 100 * kib}
	relayed := func(name, tool string) feature {
		echo := echoing(tool, nil)
		return feature{name: name, sizes: results, use: echo, baseline: l.directly(tool, echo)}
	}
	ruled := relayed("ten rules", "echo")
	ruled.ruled = true
	newKey := func(c *call) { c.key = rand.Text() }
	newLease := func(c *call) { c.lease = rand.Text() }
	cat := l.program("`cat`", func(size int) []string { return []string{"cat", textFile(size)} })
	bash := l.program("`bash -c`", func(size int) []string { return []string{"bash", "-c", "cat " + textFile(size)} })
	cp := l.program("`cp`", func(size int) []string { return []string{"cp", textFile(size), "written.txt"} })
	pdf := func(name, file string) feature {
		pdftotext := l.program("`pdftotext`", func(pages int) []string {
			return []string{"pdftotext", "-l", strconv.Itoa(pages), file, "-"}
		})
		return feature{name: name, sizes: []int{1, pdfPages}, unit: "pages", use: extracting(file), baseline: pdftotext}
	}
	sheets, whole := []int{10, 2000}, []int{kib, 16 * mib}

	return []feature{
		relayed("server over http", "echo"),
		relayed("server over sse", "echo_sse"),
		relayed("server over stdio", "echo_stdio"),
		relayed("stdio server behind a gate's bridge", "echo_bridge"),
		ruled,
		{
			name: "keyed batch", sizes: results, doors: []string{httpAPI},
			use: echoing("echo", newKey), baseline: l.synced(),
		},
		relayed("held lease", "echo_lease"),
		{
			name: "new lease, warm", sizes: results[:1], doors: []string{httpAPI, cli, plugin}, spends: true,
			use: echoing("echo_lease", newLease), baseline: l.directly("echo_lease", echoing("echo_lease", nil)),
		},
		{
			name: "resource", sizes: results, doors: []string{mcpHTTP, mcpStdio, cli, plugin, pluginStdio},
			use: reading("#server=echo"), baseline: l.directly("echo", reading("")),
		},
		{name: "local server: ReadOnly command", sizes: files, use: commanding("local_execute_command"), baseline: cat},
		{name: "Shell command", sizes: files, use: commanding("execute_command"), baseline: bash},
		{name: "job, from start to end", sizes: files, use: runJob, baseline: bash},
		{name: "`workspace_read`", sizes: files, use: readText, baseline: cat},
		{name: "`workspace_write`", sizes: files, use: writeText, baseline: l.copied()},
		{name: "download", sizes: whole, doors: []string{httpAPI, cli, plugin}, use: l.download, baseline: cp},
		{name: "upload", sizes: whole, doors: []string{httpAPI, cli, plugin}, use: l.upload, baseline: l.copied()},
		pdf("PDF, English", "english.pdf"),
		pdf("PDF, Arabic", "arabic.pdf"),
		{
			name: "screenshot of Calc", sizes: sheets, unit: "rows",
			prepare: l.showSheet, use: capture, baseline: l.encoded(),
		},
		{
			name: "Office: read cells", sizes: sheets, unit: "rows",
			prepare: l.showSheet, use: readCells, baseline: l.directly(desktop, readCells),
		},
		{
			name: "Office: write cells", sizes: sheets, unit: "rows",
			prepare: l.showSheet, use: writeCells, baseline: l.directly(desktop, writeCells),
		},
	}
}

func (f feature) label(size int) string {
	switch {
	case f.unit != "":
		return fmt.Sprint(f.unit, ": ", size)
	case size >= mib:
		return fmt.Sprint(size/mib, " MiB")
	case size >= kib:
		return fmt.Sprint(size/kib, " KiB")
	}
	return fmt.Sprint(size, " B")
}
