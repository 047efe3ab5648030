package vnc

import "context"

// HasCopy reports whether the server has told of new text in its clipboard since KeepCopy.
func (d *Desktop) HasCopy() bool { return d.session.copied }

// KeepCopy leaves what the server has so far told of its clipboard out of the next DropCopy.
func (d *Desktop) KeepCopy() { d.session.copied = false }

// DropCopy empties the server's clipboard, if the server has told of new text in it.
func (d *Desktop) DropCopy(ctx context.Context) error {
	if !d.HasCopy() {
		return nil
	}
	d.session.send(6, 0, 0, 0, 0, 0, 0, 0) // ClientCutText, of no bytes
	if err := d.Check(ctx); err != nil {
		return err
	}
	d.KeepCopy()
	return nil
}
