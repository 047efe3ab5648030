package watchdoor

import "net/http"

func (*door) activityRoutes() map[string]http.Handler { return map[string]http.Handler{} }
