package archive_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/transfer/archive"
)

// scriptedStream packs an entry for each line, such as "l name target". A leading slash stands for outside.
func scriptedStream(script, outside string) []byte {
	kinds := map[string]byte{"f": tar.TypeReg, "d": tar.TypeDir, "l": tar.TypeSymlink, "h": tar.TypeLink}
	var stream bytes.Buffer
	writer := tar.NewWriter(&stream)
	for line := range strings.Lines(script) {
		words := append(strings.Fields(strings.ReplaceAll(line, " /", " "+outside+"/")), "", "", "")
		if kind, known := kinds[words[0]]; known {
			// A header that tar cannot spell is left out.
			_ = writer.WriteHeader(&tar.Header{Typeflag: kind, Name: words[1], Linkname: words[2], Mode: 0o700})
		}
	}
	_ = writer.Close() // It writes to memory.
	return stream.Bytes()
}

func FuzzNothingIsUnpackedOutside(f *testing.F) {
	for _, script := range []string{
		"d a\nf a/b\nl a/c ../a/b\nh d a/c", "l a ..\nf a/kept", "l a /\nd a/new", "h a ../kept\nf a", "f /kept",
		"l a .\nd a/b\nl a/b/c ../..", "d a\nl a/b ..\nl c a/b/..",
	} {
		f.Add(script, true)
		f.Add(script, false)
	}
	f.Fuzz(func(t *testing.T, script string, contained bool) {
		const depth = 6
		if len(script) > 200 || strings.Count(script, "..") > depth || strings.ContainsAny(script, "\t\v\f\r") {
			return
		}
		g, top := NewWithT(t), t.TempDir()
		outside := filepath.Join(top, strings.Repeat("up/", depth))
		inside, kept := filepath.Join(outside, "inside"), filepath.Join(outside, "kept")
		g.Expect(errors.Join(os.MkdirAll(inside, 0o755), os.WriteFile(kept, []byte("kept"), 0o644))).To(Succeed())
		root, err := os.OpenRoot(inside)
		g.Expect(err).NotTo(HaveOccurred())
		defer root.Close()
		before := entriesAround(g, top, inside)

		unpack := archive.Unpack
		if contained {
			unpack = archive.UnpackContained
		}
		_ = unpack(bytes.NewReader(scriptedStream(script, outside)), root) // What it refuses must do no harm either.
		g.Expect(entriesAround(g, top, inside)).To(Equal(before))
		realInside, err := filepath.EvalSymlinks(inside)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(filepath.WalkDir(inside, func(name string, _ fs.DirEntry, err error) error {
			if target, err := filepath.EvalSymlinks(name); contained && err == nil {
				g.Expect(target+"/").To(HavePrefix(realInside+"/"), "%s leads out", name)
			}
			return err
		})).To(Succeed())
	})
}

// entriesAround describes all that is below top, but for inside.
func entriesAround(g Gomega, top, inside string) (entries []string) {
	g.Expect(filepath.Walk(top, func(name string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case name == inside:
			return filepath.SkipDir
		}
		entries = append(entries, fmt.Sprint(name, info.Mode(), info.Size(), info.ModTime()))
		return nil
	})).To(Succeed())
	return entries
}
