package xlsx

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
)

const (
	// maxText is far above the 32,767 characters that a spreadsheet allows in a cell.
	maxText  = 1 << 20
	maxDepth = 100
)

var (
	errLongText = errors.New("a cell or a tag is longer than the limit of 1 MiB")
	escaped     = regexp.MustCompile(`_x[a-fA-F\d]{4}_`)
)

// scanner reads one part's XML, and holds no more than a token.
type scanner struct {
	source     io.Reader
	pace       func() error
	decoder    *xml.Decoder
	sinceToken int
	depth      int
}

func (s *scanner) Read(into []byte) (int, error) {
	if s.sinceToken > maxText {
		return 0, errLongText
	}
	if err := s.pace(); err != nil {
		return 0, err
	}
	n, err := s.source.Read(into)
	s.sinceToken += n
	return n, err
}

func (s *scanner) next() (xml.Token, error) {
	s.sinceToken = 0
	token, err := s.decoder.RawToken()
	switch token.(type) {
	case xml.StartElement:
		s.depth++
	case xml.EndElement:
		s.depth--
	}
	switch {
	case s.depth > maxDepth:
		return nil, fmt.Errorf("its XML is nested deeper than the limit of %d", maxDepth)
	case s.depth > 0 && errors.Is(err, io.EOF):
		return nil, io.ErrUnexpectedEOF
	}
	return token, err
}

// inside visits the elements within the one just begun, at any depth, except for those that visit reads itself.
func (s *scanner) inside(visit func(xml.StartElement) error) error {
	for depth := s.depth; s.depth >= depth; {
		token, err := s.next()
		if element, begins := token.(xml.StartElement); begins {
			err = visit(element)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// appendText reads the rest of the element just begun, and appends its characters.
func (s *scanner) appendText(text []byte) ([]byte, error) {
	for depth := s.depth; s.depth >= depth; {
		token, err := s.next()
		if err != nil {
			return nil, err
		}
		if characters, isText := token.(xml.CharData); isText {
			text = append(text, characters...)
		}
		if len(text) > maxText {
			return nil, errLongText
		}
	}
	return text, nil
}

// richText reads the rest of a string, which can be made of runs in several styles.
func (s *scanner) richText() (string, error) {
	var text []byte
	err := s.inside(func(element xml.StartElement) (err error) {
		switch element.Name.Local {
		case "t":
			text, err = s.appendText(text)
		case "rPh": // How to pronounce it.
			_, err = s.appendText(nil)
		}
		return err
	})
	if !strings.Contains(string(text), "_x") {
		return string(text), err
	}
	return escaped.ReplaceAllStringFunc(string(text), func(escape string) string {
		character, _ := strconv.Unquote(`"\u` + escape[2:6] + `"`)
		return character
	}), err
}

// scan visits a part's elements. A part that is missing has none.
func (b *Book) scan(name string, visit func(*scanner, xml.StartElement) error) error {
	part := b.parts[strings.ToLower(name)]
	if part == nil {
		return nil
	}
	source, err := part.Open()
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	s := &scanner{source: source, pace: b.pace}
	s.decoder = xml.NewDecoder(bufio.NewReader(s))
	s.decoder.CharsetReader = func(charset string, input io.Reader) (io.Reader, error) {
		encoding, err := htmlindex.Get(charset)
		if err != nil {
			return nil, err
		}
		s.decoder.CharsetReader = nil // Each further declaration would add a reader.
		return encoding.NewDecoder().Reader(input), nil
	}
	err = s.inside(func(element xml.StartElement) error { return visit(s, element) })
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (b *Book) elements(name string, visit func(xml.StartElement) error) error {
	return b.scan(name, func(_ *scanner, element xml.StartElement) error { return visit(element) })
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
