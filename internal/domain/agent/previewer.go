package agent

import (
	"bytes"
	"slices"
)

// previewers are parts of the agents with which chats and social sites fetch a preview. Search engines
// are not among them: they must follow the redirect to credit the destination.
var previewers = bytes.Split([]byte(
	"facebookexternalhit,facebot,twitterbot,slackbot,discordbot,telegrambot,whatsapp,linkedinbot,skypeuripreview,"+
		"microsoftpreview,networkingextension,mastodon,misskey,pleroma,cardyb,pinterest,redditbot,viber,line-poker,"+
		"snap url preview,kakaotalk-scrap,vkshare,mattermost,synapse,zulip,rocket.chat,iframely,embedly"), []byte(","))

// Previews reports whether the request of this class and agent is for a link's preview. A person in
// one of these apps' own browsers can have the same name in their agent, so the class decides first.
func (c Class) Previews(userAgent []byte) bool {
	if !c.IsBot() {
		return false
	}
	lower := bytes.ToLower(userAgent[:min(len(userAgent), MaxBytes)])
	return slices.ContainsFunc(previewers, func(name []byte) bool { return bytes.Contains(lower, name) })
}
