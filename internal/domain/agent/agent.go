// Package agent tells people from bots, and finds their device, system and browser. The answer depends
// only on the request, and takes one pass over its User-Agent header.
package agent

import (
	"math/rand/v2"
	"sync/atomic"
)

// MaxBytes is how much of a user agent counts.
const MaxBytes = 512

const (
	buckets   = 1 << 14
	ways      = 4
	classMask = 1<<16 - 1
)

// Classifier remembers recent agents, which only saves time. It is safe for concurrent use.
type Classifier struct {
	vocabulary *vocabulary
	// A slot holds the top of an agent's hash with its class, so that reading takes no lock.
	recent [buckets][ways]atomic.Uint64
}

// NewClassifier makes a classifier that remembers nothing yet.
func NewClassifier() *Classifier {
	return &Classifier{vocabulary: sharedVocabulary()}
}

// Classify gives the class of a request, without allocating. hash is that of userAgent. It must be keyed,
// or a bot could pass its verdict on to a browser.
func (c *Classifier) Classify(hash uint64, userAgent []byte, hints Hints) Class {
	class := c.recall(hash)
	if class == 0 {
		class = classOf(c.vocabulary.signsIn(userAgent))
		c.remember(hash, class)
	}
	return hints.refine(class)
}

// recall returns zero for an agent that is not remembered.
func (c *Classifier) recall(hash uint64) Class {
	bucket := &c.recent[hash%buckets]
	for i := range bucket {
		if slot := bucket[i].Load(); slot&^classMask == hash&^classMask {
			return Class(slot)
		}
	}
	return 0
}

func (c *Classifier) remember(hash uint64, class Class) {
	bucket := &c.recent[hash%buckets]
	slot := hash&^classMask | uint64(class)
	for i := range bucket {
		stored := bucket[i].CompareAndSwap(0, slot)
		if stored {
			return
		}
	}
	bucket[rand.N(ways)].Store(slot)
}
