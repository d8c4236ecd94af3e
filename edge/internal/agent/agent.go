// Package agent tells people from bots, and their devices, by the User-Agent header. The thorough
// check takes half a millisecond, so it is rationed and its verdicts are remembered.
package agent

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"

	"github.com/medama-io/go-useragent"
	"github.com/x-way/crawlerdetect"
	"golang.org/x/time/rate"
)

// MaxBytes is how much of a user agent counts.
const MaxBytes = 512

const (
	checksPerSecond = 50
	checksBurst     = 100

	buckets   = 1 << 14
	ways      = 4
	classMask = 1<<16 - 1
)

// Classifier is safe for concurrent use.
type Classifier struct {
	parser  *useragent.Parser
	budget  *rate.Limiter
	guesses atomic.Uint64
	// A slot holds the top of an agent's hash with its class, so that reading takes no lock.
	verdicts [buckets][ways]atomic.Uint64
}

// NewClassifier makes a classifier that remembers nothing yet.
func NewClassifier() *Classifier {
	return &Classifier{parser: useragent.NewParser(), budget: rate.NewLimiter(checksPerSecond, checksBurst)}
}

// Known is the remembered class of the agent with this hash, or zero. The hash must be keyed,
// or a bot could pass its verdict on to a browser.
func (c *Classifier) Known(hash uint64) Class {
	bucket := &c.verdicts[hash%buckets]
	for i := range bucket {
		if slot := bucket[i].Load(); slot&^classMask == hash&^classMask {
			return Class(slot)
		}
	}
	return 0
}

// Classify checks an agent thoroughly if the budget allows, and guesses otherwise.
func (c *Classifier) Classify(hash uint64, text []byte) Class {
	if class := c.Known(hash); class != 0 {
		return class
	}
	agent := string(text)
	class := c.parse(agent)
	if class == Bot {
		return Bot
	}
	if !c.budget.Allow() {
		return c.guess(agent, class)
	}
	if crawlerdetect.IsCrawler(agent) {
		class = Bot
	}
	c.remember(hash, class)
	return class
}

// Guess classifies within a few microseconds, and misses bots that pose as browsers.
func (c *Classifier) Guess(text []byte) Class {
	agent := string(text)
	return c.guess(agent, c.parse(agent))
}

// Guesses counts the verdicts given without the thorough check.
func (c *Classifier) Guesses() uint64 { return c.guesses.Load() }

// parse catches the bots that give an address, such as each of thousands of Mastodon servers,
// before they can use up the budget.
func (c *Classifier) parse(agent string) Class {
	if strings.TrimSpace(agent) == "" || strings.Contains(agent, "http://") || strings.Contains(agent, "https://") {
		return Bot
	}
	return classOf(c.parser.Parse(agent))
}

func (c *Classifier) guess(agent string, parsed Class) Class {
	c.guesses.Add(1)
	if strings.HasPrefix(agent, "Mozilla/") && !strings.Contains(agent, "compatible;") || strings.HasPrefix(agent, "Opera/") {
		return parsed
	}
	return Bot
}

func (c *Classifier) remember(hash uint64, class Class) {
	bucket, slot := &c.verdicts[hash%buckets], hash&^classMask|uint64(class)
	for i := range bucket {
		if bucket[i].CompareAndSwap(0, slot) {
			return
		}
	}
	bucket[rand.N(ways)].Store(slot)
}
