package mobile

import (
	"context"
	"errors"
	"image"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/saucer-mcp/saucer/internal/servers/gui"
	"github.com/saucer-mcp/saucer/internal/servers/gui/hands"
)

const (
	errNoKeyboard hands.RefusedError = "the phone types only ASCII, so this was left out: install the ADBKeyBoard app on it"
	errNoChords   hands.RefusedError = "keys can be held together from Android 13 on, so this was left out"
)

// personsInput is the phone as a hands.Device.
// Each command takes a while, so input of one kind is joined, and sent when another kind comes or the burst ends.
type personsInput struct {
	seat *seat
	// phone is the person's own record of the device until Leave. It needs no turn, so get_device_info goes on.
	phone *phone
	visit keptVisit
	sdk   int
	// typesAll is set once ADBKeyBoard has been found.
	typesAll  bool
	modifiers gui.Chord
	finger    finger

	// At most one of these waits to be sent.
	text     string
	keyCodes []string
	notches  image.Point
}

func (p *personsInput) Burst(ctx context.Context, send func() error) error {
	if err := p.visit.renew(ctx, p.phone); err != nil {
		return err
	}
	if err := send(); err != nil {
		return err
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	return p.follow(ctx)
}

func (p *personsInput) flush(ctx context.Context) error {
	text, keyCodes, notches := p.text, p.keyCodes, p.notches
	p.text, p.keyCodes, p.notches = "", nil, image.Point{}
	// The device's complaints may quote what was typed.
	failed := errors.New("the phone did not take all of the typing: check its connection, and that a field has the focus")
	for some := range slices.Chunk([]rune(text), maxText) {
		if _, err := p.visit.typeLines(ctx, string(some)); err != nil {
			return failed
		}
	}
	for some := range slices.Chunk(keyCodes, keysPerCommand) {
		if _, err := p.visit.input(ctx, append([]string{"keyevent"}, some...)...); err != nil {
			return failed
		}
	}
	return p.scroll(ctx, notches)
}

// NeedsShift is false, since Android knows which characters need it.
func (*personsInput) NeedsShift(gui.Key) (bool, error) { return false, nil }

func (p *personsInput) Key(ctx context.Context, key gui.Key, down bool) error {
	if hands.IsModifier(key) {
		p.modifiers = slices.DeleteFunc(p.modifiers, func(held gui.Key) bool { return held == key })
		if down {
			p.modifiers = append(p.modifiers, key)
		}
		return nil
	}
	shortcut := slices.ContainsFunc(p.modifiers, func(held gui.Key) bool { return !strings.HasPrefix(string(held), "shift") })
	switch {
	case !down:
		return nil
	case key == "space" && !shortcut:
		return p.Type(ctx, " ")
	case hands.IsCharacter(key) && !shortcut:
		return p.Type(ctx, string(key))
	case key == hands.HomeButton:
		return p.press(ctx, "KEYCODE_HOME")
	case key == "home" && len(p.modifiers) == 0:
		return p.press(ctx, "KEYCODE_MOVE_HOME")
	case key.IsPhoneButton():
		return p.chord(ctx, gui.Chord{key})
	}
	return p.chord(ctx, append(slices.Clone(p.modifiers), key))
}

func (p *personsInput) chord(ctx context.Context, chord gui.Chord) error {
	words, err := inputFor(chord)
	switch {
	case err != nil:
		return hands.ErrNoKey
	case len(chord) == 1:
		return p.press(ctx, words[1])
	case p.sdk < combinationSDK:
		return errNoChords
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	if _, err := p.visit.input(ctx, words...); err != nil {
		return errors.New("the phone did not take a shortcut: check its connection")
	}
	return nil
}

func (p *personsInput) press(ctx context.Context, keyCode string) error {
	if p.keyCodes == nil {
		if err := p.flush(ctx); err != nil {
			return err
		}
	}
	p.keyCodes = append(p.keyCodes, keyCode)
	return nil
}

func (p *personsInput) Type(ctx context.Context, text string) error {
	if utf8.RuneCountInString(text) < len(text) && !p.typesAll {
		methods, err := p.visit.inputMethods(ctx)
		if err != nil {
			return err
		}
		if !methods.installed {
			return errNoKeyboard
		}
		p.typesAll = true
	}
	if p.text == "" {
		if err := p.flush(ctx); err != nil {
			return err
		}
	}
	p.text += text
	return nil
}

func (p *personsInput) Release(ctx context.Context) error {
	*p = personsInput{seat: p.seat, phone: p.phone, sdk: p.sdk, typesAll: p.typesAll}
	if !p.phone.touched {
		return nil
	}
	if err := p.visit.renew(ctx, p.phone); err != nil {
		return err
	}
	return p.visit.cancelTouch(ctx)
}

func (p *personsInput) Leave(ctx context.Context) {
	defer p.seat.handedBack.Store(true)
	shared := p.seat.phone
	_ = shared.takeTurn(context.WithoutCancel(ctx)) // Only a context's end makes it fail.
	defer shared.turn.Release(1)
	shared.controls.current = false
	shared.touched = p.phone.touched
	shared.owed = append(shared.owed, p.phone.owed...)
}
