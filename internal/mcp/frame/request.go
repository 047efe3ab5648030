package frame

import (
	"errors"
	"net/http"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
)

// Admit reads a request's body within a budget. Unless there is an error, which may be
// ErrTooLarge or budget.ErrOverloaded, the caller closes the claim once it has answered. A small body
// comes back even without room for its request, since it may be one that ends another.
func Admit(w http.ResponseWriter, r *http.Request, limit int, memory *budget.Budget) ([]byte, *budget.Claim, error) {
	arrived := memory.Inbox(r.ContentLength)
	defer arrived.Close()
	err := Receive(w, r, limit, arrived)
	if errors.Is(err, budget.ErrNoRoom) {
		err = budget.ErrOverloaded
	}
	if err != nil {
		return nil, nil, err
	}
	claim, refusal := memory.Admit(arrived.Len())
	if refusal != nil && arrived.Len() > budget.Small {
		return nil, nil, refusal
	}
	body, err := claim.LoadRequest(arrived)
	if err != nil {
		claim.Close()
		return nil, nil, err
	}
	return body, claim, refusal
}

// Receive reads a request's body into a spool. Its error may be ErrTooLarge or budget.ErrNoRoom.
func Receive(w http.ResponseWriter, r *http.Request, limit int, into *budget.Spool) error {
	if r.ContentLength < 0 || r.ContentLength > tiny {
		// A client that stalls must not keep its spool. net/http lifts the deadline at the body's end.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(Patience))
	}
	return gather(into, r.Body, r.ContentLength, limit)
}

// RefuseForNow answers a request of which nothing ran, and which may be sent again.
func RefuseForNow(w http.ResponseWriter, detail string) {
	w.Header().Set("Retry-After", "1")
	problem.Write(w, http.StatusServiceUnavailable, detail)
}
