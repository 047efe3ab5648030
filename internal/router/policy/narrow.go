package policy

import "slices"

// Narrowed returns what stays in force of a good file while an edit of it is wrong: its rules and settings,
// and the callers that the edit has unchanged. It admits nobody under a name that the good file does not give them.
// Of the edit it reads only Callers, Console and Cluster, whose keys it takes so that their rotation goes on.
func (f *File) Narrowed(edit File) File {
	narrowed := *f
	narrowed.Callers = nil
	narrowed.Console = f.Console.within(edit.Console)
	sameCluster := f.Cluster != nil && edit.Cluster != nil &&
		f.Cluster.Issuer == edit.Cluster.Issuer && f.Cluster.Audience == edit.Cluster.Audience
	if sameCluster && edit.Cluster.check() == nil {
		narrowed.Cluster = edit.Cluster
	}
	for _, caller := range slices.Backward(f.Callers) {
		stays := slices.ContainsFunc(edit.Callers, caller.equal) && (sameCluster || len(caller.ServiceAccounts) == 0)
		if !stays && !slices.ContainsFunc(narrowed.Callers, caller.hides) {
			continue
		}
		// Without it its bearers would pass for a later caller, whom the rules may allow more.
		caller.Suspended = caller.Suspended || !stays
		narrowed.Callers = append(narrowed.Callers, caller)
	}
	slices.Reverse(narrowed.Callers)
	return narrowed
}

func (c Caller) equal(other Caller) bool {
	return c.Name == other.Name && c.TokenSHA256 == other.TokenSHA256 && c.MissingVariable == other.MissingVariable &&
		c.Suspended == other.Suspended && slices.Equal(c.ServiceAccounts, other.ServiceAccounts) && c.OIDC.equal(other.OIDC)
}

func (o *OIDC) equal(other *OIDC) bool {
	if o == nil || other == nil {
		return o == other
	}
	return o.Issuer == other.Issuer && o.Audience == other.Audience && o.CA == other.CA &&
		slices.Equal(o.Groups, other.Groups) && slices.Equal(o.Subjects, other.Subjects) &&
		slices.Equal(o.Scopes, other.Scopes)
}

// hides reports whether a later caller could admit a token that this one covers.
func (c Caller) hides(later Caller) bool {
	if later.Suspended {
		return false
	}
	if c.OIDC != nil && later.OIDC != nil {
		return c.OIDC.Issuer == later.OIDC.Issuer // One token can have several audiences.
	}
	return slices.ContainsFunc(c.ServiceAccounts, func(a ServiceAccount) bool {
		return slices.ContainsFunc(later.ServiceAccounts, func(b ServiceAccount) bool {
			return a.Namespace == b.Namespace && (a.Name == "" || b.Name == "" || a.Name == b.Name)
		})
	})
}
