package feed

import (
	"encoding/base64"

	"golang.org/x/crypto/chacha20poly1305"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

// A cursor leaves the system sealed, since its sequences would tell one owner how busy the others are.

var errForeignCursor = problem.Invalid("cursor", "cursor must be the next_cursor of an earlier page of this system's feed")

// Seal gives a cursor as text. The same cursor always gives the same text.
func (r *Reader) Seal(cursor Cursor) string {
	plain, _ := proto.Marshal(cursor.Proto()) // It holds nothing that can fail.
	key := r.Secret.Key(secret.FeedCursors)
	sealingKey := secret.MAC(key, "seal")
	sealer, _ := chacha20poly1305.New(sealingKey[:]) // It fails only on a key of another size.
	hash := secret.MAC(key, "nonce "+string(plain))
	nonce := hash[:sealer.NonceSize():sealer.NonceSize()]
	return base64.RawURLEncoding.EncodeToString(sealer.Seal(nonce, nonce, plain, nil))
}

// Open reads what Seal wrote, in any region.
func (r *Reader) Open(text string) (Cursor, error) {
	sealingKey := secret.MAC(r.Secret.Key(secret.FeedCursors), "seal")
	sealer, _ := chacha20poly1305.New(sealingKey[:]) // It fails only on a key of another size.
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(sealed) < sealer.NonceSize() {
		return Cursor{}, errForeignCursor
	}
	plain, err := sealer.Open(nil, sealed[:sealer.NonceSize()], sealed[sealer.NonceSize():], nil)
	var stored pb.FeedCursor
	if err != nil || proto.Unmarshal(plain, &stored) != nil {
		return Cursor{}, errForeignCursor
	}
	return CursorOf(&stored), nil
}
