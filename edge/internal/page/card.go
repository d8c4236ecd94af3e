package page

import (
	"bytes"
	_ "embed"
	"html/template"

	pb "waypost/proto"
)

//go:embed card.html
var cardSource string

var cardLayout = template.Must(template.New("card").Parse(cardSource))

// Card is the page of Open Graph tags that a chat previews. It never names the destination.
func Card(card *pb.Card) *Page {
	var html bytes.Buffer
	if err := cardLayout.Execute(&html, card); err != nil {
		panic(err)
	}
	return &Page{Status: 200, html: html.Bytes()}
}

// Bytes is the size of the prepared answers.
func (p *Page) Bytes() int { return cap(p.html) + cap(p.text) }
