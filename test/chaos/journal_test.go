//go:build chaos

package chaos

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// journal is a file of lines "EVENT NUMBER SERVER" that all processes append to. A line is one write, so it
// is whole, and outlives a process that is killed the moment after.
type journal struct {
	file   *os.File
	server string
}

// The events that are no faults. A signal is on record both before and after it is sent.
const (
	executed = "executed"
	aimedAt  = "aimed-at"
	saidYes  = "said-yes"
)

func openJournal(dir string) journal {
	file, err := os.OpenFile(filepath.Join(dir, "journal"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	return journal{file: file}
}

func (j journal) about(server string) journal { return journal{j.file, server} }

func (j journal) note(event fault, number int) {
	if _, err := fmt.Fprintln(j.file, event, number, j.server); err != nil {
		log.Fatal(err)
	}
}

// now is the time on a clock that all processes share: the journal's length.
func (j journal) now() int64 {
	info, err := j.file.Stat()
	if err != nil {
		log.Fatal(err)
	}
	return info.Size()
}

// history is what a journal holds.
type history struct {
	executions []int
	ranOn      map[int][]string
	// ranAt and approvedAt have the times of each action's first execution, and of the first yes to it.
	ranAt, approvedAt map[int]int64
	// struck names a server once for each time that a fault happened to it.
	struck map[fault][]string
	// faults are all of them, in order.
	faults []Strike
	// deaths has the times at which each server or its gate was killed.
	deaths map[string][]int64
}

func (j journal) read() (history, error) {
	text, err := os.ReadFile(j.file.Name())
	h := history{
		ranOn: map[int][]string{}, ranAt: map[int]int64{}, approvedAt: map[int]int64{},
		struck: map[fault][]string{}, deaths: map[string][]int64{},
	}
	var at int64
	for line := range strings.Lines(string(text)) {
		if !strings.HasSuffix(line, "\n") {
			break // It is being written.
		}
		var event fault
		var number int
		var server string
		if _, err := fmt.Sscan(line, &event, &number, &server); err != nil {
			return h, fmt.Errorf("the journal has the line %q: %w", line, err)
		}
		if event == aimedAt || slices.Contains(deadly, event) {
			h.deaths[server] = append(h.deaths[server], at)
		}
		at += int64(len(line))
		switch event {
		case executed:
			h.ranAt[number] = cmp.Or(h.ranAt[number], at)
			h.executions = append(h.executions, number)
			h.ranOn[number] = append(h.ranOn[number], server)
		case saidYes:
			h.approvedAt[number] = cmp.Or(h.approvedAt[number], at)
		case aimedAt:
		default:
			h.struck[event] = append(h.struck[event], server)
			if slices.Contains(ofRouters, event) || slices.Contains(ofPolicies, event) {
				server = ""
			}
			h.faults = append(h.faults, Strike{Fault: string(event), Server: server, Action: number, At: at})
		}
	}
	return h, err
}

// missed returns an action for each fault that a server is to meet, and has not met.
func (h history) missed(sc scenario) (cards []action) {
	all := sc.newDeck(func(s subject) []fault { return slices.Concat(s.outages, s.answers) })
	return slices.DeleteFunc(all.cards, func(a action) bool { return slices.Contains(h.struck[a.Fault], a.Server) })
}
