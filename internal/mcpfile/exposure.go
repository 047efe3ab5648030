package mcpfile

import "slices"

// Exposure is what an entry says about all that its server has besides tools.
type Exposure struct {
	// Resources filters by URI, and Prompts by name. Each is nil where the entry does not name them.
	Resources, Prompts *Filter
	// Instructions is nil where the entry does not say whether to pass them on.
	Instructions *bool
}

// nothing is the filter that lets nothing pass.
var nothing = Filter{Deny: []string{"*"}}

// Narrows reports whether the filter can leave anything out.
func (f Filter) Narrows() bool {
	return len(f.Deny) > 0 || len(f.Allow) > 0 && !slices.Contains(f.Allow, "*")
}

// AllowsNothing reports whether the filter is sure to leave everything out.
func (f Filter) AllowsNothing() bool { return slices.Contains(f.Deny, "*") }

// ResourceFilter returns the filter in force for the server's resources.
func (s *Server) ResourceFilter() Filter { return s.filterOr(s.Resources) }

// PromptFilter returns the filter in force for the server's prompts.
func (s *Server) PromptFilter() Filter { return s.filterOr(s.Prompts) }

// filterOr closes what a narrowed entry does not name: a resource may well show what a denied tool would.
func (s *Server) filterOr(named *Filter) Filter {
	switch {
	case named != nil:
		return *named
	case s.Tools.Narrows():
		return nothing
	}
	return Filter{}
}

// PassesInstructions reports whether clients get the server's instructions. By default those of a narrowed
// entry are left out, since they speak of tools that are not there.
func (s *Server) PassesInstructions() bool {
	if s.Instructions != nil {
		return *s.Instructions
	}
	return !s.Tools.Narrows()
}

func (e *entry) readExposure() {
	named := func(f field) *Filter { return new(e.filter(f)) }
	read(e, "resources", &e.Resources, named)
	read(e, "prompts", &e.Prompts, named)
	read(e, "instructions", &e.Instructions, func(f field) *bool { return new(e.boolean(f)) })
}
