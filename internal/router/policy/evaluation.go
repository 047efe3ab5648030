package policy

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// result is what a condition says of a call.
type result int

const (
	differs result = iota
	matches
	// depends is the result where the arguments would decide, and are not known.
	depends
)

const toolVariable = "tool"

// evaluation gives the rules their variables for one call.
type evaluation struct {
	call      Call
	caller    map[string]any
	tool      ref.Val
	arguments ref.Val
	meter     meter
}

func newEvaluation(call Call) *evaluation {
	e := &evaluation{call: call, tool: types.String(call.Tool)}
	e.arguments = &object{raw: call.Arguments, meter: &e.meter}
	return e
}

// newPartialEvaluation leaves the arguments unknown, which CEL passes on to whatever depends on them.
func newPartialEvaluation(call Call) *evaluation {
	return &evaluation{call: call, tool: types.String(call.Tool), arguments: types.NewUnknown(0, nil)}
}

func (e *evaluation) run(c *condition) (result, error) {
	e.meter.left, e.meter.stopped = costLimit, nil
	value, _, err := c.program.Eval(e)
	switch {
	case e.meter.stopped != nil:
		return differs, e.meter.stopped
	case err != nil:
		return differs, err
	case value == types.True:
		return matches, nil
	case value == types.False:
		return differs, nil
	case types.IsUnknown(value):
		return depends, nil
	}
	return differs, errWrongType
}

// ResolveName is part of interpreter.Activation.
func (e *evaluation) ResolveName(name string) (any, bool) {
	switch name {
	case meterVariable:
		return &e.meter, true
	case argumentsVariable:
		return e.arguments, true
	case "caller":
		if e.caller == nil {
			id := &e.call.Caller
			e.caller = map[string]any{"name": id.Name, "subject": id.Subject, "groups": id.Groups}
		}
		return e.caller, true
	case "agent":
		return types.String(e.call.Agent), true
	case "root":
		return types.String(e.call.Root), true
	case "server":
		return types.String(e.call.Server), true
	case "category":
		return types.String(e.call.Category), true
	case toolVariable:
		return e.tool, true
	}
	return nil, false
}

// Parent is part of interpreter.Activation.
func (*evaluation) Parent() interpreter.Activation { return nil }

// plainError is a cause that holds nothing of the call's values.
type plainError string

func (e plainError) Error() string { return string(e) }

const (
	errWrongType = plainError("a value is not of the type that the rule expects")
	errTooCostly = plainError("it is over the cost limit: send smaller arguments, or simplify the rule")
)

// foldedKeyError says that an object has the key in another case.
type foldedKeyError struct{ key string }

func (foldedKeyError) Error() string { return "a key is spelled in another case" }

// failed is the decision of a rule that cannot be evaluated. CEL's own messages may quote values.
func (c *condition) failed(err error) Decision {
	var cause string
	if plain, ok := errors.AsType[plainError](err); ok {
		cause = plain.Error()
	} else if folded, ok := errors.AsType[foldedKeyError](err); ok {
		cause = fmt.Sprintf("the arguments spell %s in another case, which a server may take for it: "+
			"spell it as the tool does, once", c.nameKey(folded.key))
	} else if key, ok := strings.CutPrefix(err.Error(), "no such key: "); ok {
		cause = fmt.Sprintf("%s is missing: send it, or let the rule test for it with has()", c.nameKey(key))
	} else if strings.HasPrefix(err.Error(), "index out of bounds") {
		cause = "a list is too short for an index: let the rule test its size()"
	} else {
		cause = errWrongType.Error()
	}
	return Decision{Action: Deny, Rule: c.decision.Rule, Message: "the rule cannot be evaluated: " + cause}
}

// nameKey quotes a key only if the rule spells it out. Any other was computed, maybe from a value.
func (c *condition) nameKey(key string) string {
	for _, spelled := range []string{"." + key, `"` + key + `"`, "'" + key + "'"} {
		if key != "" && strings.Contains(c.source, spelled) {
			return fmt.Sprintf("the key %q", key)
		}
	}
	return "a key that the rule reads"
}
