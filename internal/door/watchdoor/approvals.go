package watchdoor

import (
	"slices"

	"github.com/saucer-mcp/saucer/internal/router/approvals"
)

// maxApprovalBytes bounds the arguments in one event. Those of any one command fit.
const maxApprovalBytes = 8 << 20

type approvalList struct {
	Approvals []approval `json:"approvals"`
	// LeftOut counts those that come when others have been answered.
	LeftOut int `json:"left_out,omitempty"`
}

type approval struct {
	approvals.Approval
	ArgumentsText string `json:"arguments_text"`
	WatchLease    string `json:"watch_lease"`
	WatchComputer string `json:"watch_computer"`
}

// desk is an empty one at a router that has none.
func (d *door) desk() *approvals.Desk {
	if desk := d.router.Approvals(); desk != nil {
		return desk
	}
	return new(approvals.Desk)
}

// addApprovals says nothing of a change that the caller does not see.
func (f *feed) addApprovals() {
	waiting, ids := f.door.desk().List(f.caller.Identity), []string{}
	for _, a := range waiting {
		ids = append(ids, a.ID)
	}
	if f.approvals != nil && slices.Equal(ids, f.approvals) {
		return
	}
	f.approvals = ids
	list, size := approvalList{Approvals: []approval{}}, 0
	for _, a := range waiting {
		if size+2*len(a.Arguments) > maxApprovalBytes {
			list.LeftOut++
			continue
		}
		shown := approval{
			Approval: a, ArgumentsText: approvals.ShowJSON(a.Arguments, ""),
			WatchLease: f.viewer.LeaseName(a.Screen.Lease, a.Screen.Owner), WatchComputer: a.Screen.Computer,
		}
		size += len(a.Arguments) + len(shown.ArgumentsText)
		list.Approvals = append(list.Approvals, shown)
	}
	f.add("approvals", list)
}
