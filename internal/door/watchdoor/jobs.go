package watchdoor

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
)

func (d screenDoor) jobs(w http.ResponseWriter, r *http.Request) {
	sight, query, ok := sightIn(w, r, "owner", "job", "cursor")
	if !ok {
		return
	}
	cursor, err := strconv.ParseInt(cmp.Or(query.Get("cursor"), "0"), 10, 64)
	if err != nil {
		problem.Write(w, http.StatusBadRequest, "cursor must be a whole number: give that of the last answer")
		return
	}
	ctx, cancel := d.untilDrain(r)
	defer cancel()
	var reply any
	if job := query.Get("job"); job != "" {
		reply, err = d.screens().JobOutput(ctx, callerOf(r), sight, query.Get("owner"), job, cursor)
	} else {
		reply, err = d.screens().Jobs(ctx, callerOf(r), sight, query.Get("owner"))
	}
	if err != nil {
		refuseSight(w, err)
		return
	}
	writeJSON(w, reply)
}
