package watch

const (
	// GoingOn is the message of the progress report with which an action that has waited starts.
	GoingOn = "the person has handed back, so the action goes on"

	// PatienceMeta in a call's _meta is the milliseconds for which its caller will wait. An action that a takeover
	// holds up for nearly that long fails with NotRun. Only the server can say so truly: to a caller that gives up,
	// the action may have started at that very moment.
	PatienceMeta = "dev.saucer/wait-ms"
	// PatienceHeader is the same for an upload, which is refused with 423.
	PatienceHeader = "Saucer-Wait-Ms"
	// NotRun starts the text of that failure.
	NotRun = "the action did not run"
	// NotShown starts it for a tool with LookMeta.
	NotShown = "the screen was not shown"

	// LookMeta is the key, in a read-only tool's _meta, that says that it shows what is on the screen, and so waits
	// for a person as an action does.
	LookMeta = "dev.saucer/shows-screen"
)
