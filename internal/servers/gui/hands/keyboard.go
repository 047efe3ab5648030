package hands

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/gui"
)

// press is a key of the person's, and the device's key that stands for it.
type press struct {
	code string
	key  gui.Key
}

// keyboard sends what keys mean, not where they lie, so the person's layout need not be the device's.
type keyboard struct {
	device Device
	// held are the modifiers that the person holds, and applied those that are down on the device. They differ
	// where a character needs Shift on only one of the two keyboards.
	held    []press
	applied []gui.Key
	// down are the other keys that are down on the device.
	down []press
	// loneAlt is set while Alt has modified nothing. It is held back until then: a Mac's Option only picks a
	// character, and Alt by itself would open a menu.
	loneAlt bool
}

// codeOf names a key in a way that its keyup repeats, which its Key does not once Shift has changed.
func codeOf(event watch.Event) string { return cmp.Or(event.Code, strings.ToLower(event.Key)) }

func (k *keyboard) modifiers() []gui.Key {
	var keys []gui.Key
	for _, held := range k.held {
		keys = append(keys, held.key)
	}
	return keys
}

// setModifiers leaves exactly these modifiers down on the device.
func (k *keyboard) setModifiers(ctx context.Context, wanted []gui.Key) error {
	k.loneAlt = false
	for _, key := range k.applied {
		if !slices.Contains(wanted, key) {
			if err := k.device.Key(ctx, key, false); err != nil {
				return err
			}
		}
	}
	for _, key := range wanted {
		if !slices.Contains(k.applied, key) {
			if err := k.device.Key(ctx, key, true); err != nil {
				return err
			}
		}
	}
	k.applied = wanted
	return nil
}

// lift releases the keys, other than modifiers, that match.
func (k *keyboard) lift(ctx context.Context, matches func(press) bool) error {
	for _, p := range k.down {
		if matches(p) {
			if err := k.device.Key(ctx, p.key, false); err != nil {
				return err
			}
		}
	}
	k.down = slices.DeleteFunc(k.down, matches)
	return nil
}

func (k *keyboard) keyDown(ctx context.Context, event watch.Event) error {
	switch {
	case event.Key == "AltGraph":
		// Windows reports a press of the left Ctrl before each of AltGr.
		return k.keyUp(ctx, watch.Event{Code: "ControlLeft"})
	case slices.Contains(silentKeys, event.Key):
		k.loneAlt = false
		return nil
	case utf8.RuneCountInString(event.Key) > 1 && !isASCII(event.Key):
		// One key of an Arabic or Indic layout gives several characters.
		return k.write(ctx, event.Key)
	}
	key, ok := keyOf(event)
	if !ok {
		return ErrNoKey
	}
	if IsModifier(key) {
		return k.hold(ctx, press{codeOf(event), key})
	}
	modifiers := k.modifiers()
	var byMeaning bool
	if IsCharacter(key) {
		key, modifiers, byMeaning = interpret(key, event.Code, modifiers)
	}
	shifted, err := k.device.NeedsShift(key)
	if err != nil {
		k.loneAlt = false
		return err
	}
	if byMeaning && !shifted {
		modifiers = without(modifiers, shift)
	} else if byMeaning && !has(modifiers, shift) {
		modifiers = append(modifiers, shift)
	}
	return k.strike(ctx, press{codeOf(event), key}, modifiers)
}

func (k *keyboard) strike(ctx context.Context, p press, modifiers []gui.Key) error {
	// Two keys of the person's may be one of the device's, as : and ; are, which cannot go down twice.
	inTheWay := func(other press) bool {
		shared := other.key == p.key || IsCharacter(p.key) && IsCharacter(other.key) && !isLetter(other.key)
		return other != p && (other.code == p.code || shared)
	}
	if err := k.lift(ctx, inTheWay); err != nil {
		return err
	}
	if err := k.setModifiers(ctx, modifiers); err != nil {
		return err
	}
	if err := k.device.Key(ctx, p.key, true); err != nil {
		return err
	}
	if !slices.Contains(k.down, p) {
		k.down = append(k.down, p)
	}
	// A Mac reports no keyup while Command is held, and an input method may swallow that of a composed character.
	if has(modifiers, win) || !isASCII(string(p.key)) {
		return k.lift(ctx, func(other press) bool { return other == p })
	}
	return nil
}

func (k *keyboard) hold(ctx context.Context, p press) error {
	if slices.Contains(k.modifiers(), p.key) {
		return nil
	}
	if _, err := k.device.NeedsShift(p.key); err != nil {
		return err
	}
	k.held = append(k.held, p)
	if has([]gui.Key{p.key}, alt) {
		k.loneAlt = len(k.held) == 1
		return nil
	}
	if slices.Contains(k.applied, p.key) {
		return nil
	}
	return k.setModifiers(ctx, append(slices.Clone(k.applied), p.key))
}

func (k *keyboard) keyUp(ctx context.Context, event watch.Event) error {
	same := func(p press) bool { return p.code == codeOf(event) }
	if k.loneAlt && slices.ContainsFunc(k.held, same) {
		if err := k.setModifiers(ctx, k.modifiers()); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(k.held, same) && !slices.ContainsFunc(k.down, same) {
		return nil
	}
	k.held = slices.DeleteFunc(k.held, same)
	if err := k.lift(ctx, same); err != nil {
		return err
	}
	// A Shift that was added for a character stays while that character is down.
	lent := slices.ContainsFunc(k.down, func(p press) bool { return IsCharacter(p.key) }) && event.Key != "Shift"
	return k.setModifiers(ctx, slices.DeleteFunc(slices.Clone(k.applied), func(key gui.Key) bool {
		return !slices.Contains(k.modifiers(), key) && (key != shift || !lent)
	}))
}
