package api

import pb "waypost/proto"

// Card is a link's preview in chats and on social sites.
type Card struct {
	Title       string `json:"title,omitempty" doc:"Its headline. A card needs one."`
	Description string `json:"description,omitempty" doc:"The text below the headline."`
	ImageURL    string `json:"image_url,omitempty" doc:"Its picture, which the chat fetches."`
}

func cardOf(c *pb.Card) Card {
	return Card{Title: c.GetTitle(), Description: c.GetDescription(), ImageURL: c.GetImageUrl()}
}

func storedCard(c Card) *pb.Card {
	return &pb.Card{Title: c.Title, Description: c.Description, ImageUrl: c.ImageURL}
}
