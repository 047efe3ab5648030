package budget

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

// arrive fills an inbox as a reader does, in its room wherever it has some.
func arrive(g Gomega, b *Budget, message []byte, length int) *Spool {
	s := b.Inbox(int64(length))
	for rest := message; len(rest) > 0; {
		piece := rest[:min(len(rest), 40_000)]
		if room := s.Room(); len(room) > 0 {
			piece = room[:copy(room, piece)]
		}
		g.Expect(s.Append(piece)).To(Succeed())
		rest = rest[len(piece):]
	}
	return s
}

// exchange returns a claim with a request and a reply, which are all of one letter.
func exchange(t *testing.T, b *Budget, letter string, size int) (c *Claim, request, reply []byte) {
	g, message := NewWithT(t), bytes.Repeat([]byte(letter), size)
	c, err := b.Admit(size)
	g.Expect(err).NotTo(HaveOccurred())
	in := arrive(g, b, message, size)
	defer in.Close()
	request, err = c.LoadRequest(in)
	g.Expect(err).NotTo(HaveOccurred())
	back := arrive(g, b, message, -1)
	defer back.Close()
	reply, err = c.Load(t.Context(), back)
	g.Expect(err).NotTo(HaveOccurred())
	return c, request, reply
}

func TestABufferIsUsedAgainOnlyWhenAllAreDoneWithIt(t *testing.T) {
	for name, want := range map[string]struct {
		before         func(c *Claim, reply []byte)
		request, reply bool
	}{
		"answered":             {func(c *Claim, reply []byte) { c.Answered(reply) }, true, true},
		"not answered":         {func(*Claim, []byte) {}, false, false},
		"answered in a batch":  {func(c *Claim, reply []byte) { c.Answered(reply[1:]) }, true, false},
		"answered by a task":   {func(c *Claim, _ []byte) { c.Answered(nil) }, true, false},
		"answered and settled": {func(c *Claim, reply []byte) { c.Answered(reply); c.Settle() }, false, false},
		"only released":        {func(c *Claim, reply []byte) { c.Answered(reply); c.Release() }, false, false},
		"pinned":               {func(c *Claim, reply []byte) { c.Pin(); c.Answered(reply) }, false, true},
		"unpinned":             {func(c *Claim, reply []byte) { c.Pin()(); c.Answered(reply) }, true, true},
		"pinned by one of two": {func(c *Claim, reply []byte) {
			c.Pin()
			unpin := c.Pin()
			unpin()
			unpin()
			c.Answered(reply)
		}, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			g, b := NewWithT(t), &Budget{}
			c, request, reply := exchange(t, b, "a", 3*Small)
			want.before(c, reply)
			c.Recycle()
			c.Recycle()
			c.Close()

			_, first, second := exchange(t, b, "b", 3*Small)
			_, third, _ := exchange(t, b, "c", 3*Small)
			g.Expect([]byte{first[0], second[0], third[0]}).To(BeEquivalentTo("bbc"))
			requestReused := request[0] != 'a'
			g.Expect(requestReused).To(Equal(want.request), "the request's buffer is used again")
			replyReused := reply[0] != 'a'
			g.Expect(replyReused).To(Equal(want.reply), "the reply's buffer is used again")
		})
	}
}

func TestAReplyThatIsHandedOverIsItsNewOwnersToRecycle(t *testing.T) {
	g, b := NewWithT(t), &Budget{}
	reader, _, reply := exchange(t, b, "a", 3*Small)
	caller := b.Open()
	g.Expect(reader.HandOver(caller)).To(BeTrue())
	reader.Answered(reply)
	reader.Recycle()
	exchange(t, b, "b", 3*Small)
	g.Expect(reply[0]).To(BeEquivalentTo('a'))

	caller.Answered(reply)
	caller.Recycle()
	exchange(t, b, "c", 3*Small)
	g.Expect(reply[0]).To(BeEquivalentTo('c'))
}

func TestAMessageShowsNothingOfThoseBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, b, source := NewWithT(t), &Budget{Dir: t.TempDir()}, rand.NewChaCha8([32]byte{2})
		random := rand.New(source)
		for range 300 {
			message := make([]byte, 1+random.IntN(Small<<random.IntN(5)))
			_, _ = source.Read(message)
			length := []int{-1, len(message), random.IntN(16 * Small)}[random.IntN(3)]
			c, s := b.Open(), arrive(g, b, message, length)
			if random.IntN(5) > 0 { // The others break off.
				got, err := c.Load(t.Context(), s)
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(bytes.Equal(got[:cap(got)], message)).To(BeTrue())
				c.Answered(got)
				c.Recycle()
			}
			s.Close()
			c.Close()
		}
		g.Expect(b.spooled.Load()).To(BeNumerically(">", 0))
		time.Sleep(shelvedFor + time.Millisecond)
		g.Expect(b.spooled.Load()).To(BeZero())
		g.Expect(b.shelf.counted.Load()).To(BeZero())
	})
}

func TestBuffersThatWaitOrAreStalledTakeBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, b := NewWithT(t), &Budget{}
		for range 10 {
			b.shelve(make([]byte, 0, maxShelved/4))
			defer b.Inbox(maxShelved / 4).Close()
		}
		g.Expect(b.spooled.Load()).To(BeEquivalentTo(maxShelved))

		short := crowded("", maxSpooled/2)
		short.shelve(make([]byte, 0, 2*Small))
		g.Expect(short.unshelve(-1)).To(BeNil())
	})
}
