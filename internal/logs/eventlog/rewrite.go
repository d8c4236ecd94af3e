package eventlog

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"waypost/internal/logs/mesh"
)

// The embedded server can rewrite a log's files without many messages at once. The request holds the gaps
// between their sequences, as varints. The answer is empty, or an error's text.

const (
	// rewrittenAtOnce sequences fit into one message.
	rewrittenAtOnce = 200_000
	rewriteTimeout  = 5 * time.Minute
)

// rewriteSubject names the region's JetStream domain, since an account reaches every region.
func rewriteSubject(domain string, log Log) string { return "rewrite." + domain + "." + string(log) }

// rewrite returns nats.ErrNoResponders if the region's NATS is not embedded.
func rewrite(ctx context.Context, origin *mesh.Origin, log Log, sequences []uint64) error {
	ctx, cancel := context.WithTimeout(ctx, rewriteTimeout)
	defer cancel()
	account, err := origin.Copy.AccountInfo(ctx)
	if err != nil {
		return err
	}
	if account.Domain == "" {
		return nats.ErrNoResponders
	}
	for chunk := range slices.Chunk(slices.Sorted(slices.Values(sequences)), rewrittenAtOnce) {
		var request []byte
		var previous uint64
		for _, sequence := range chunk {
			request = binary.AppendUvarint(request, sequence-previous)
			previous = sequence
		}
		answer, err := origin.Conn.RequestWithContext(ctx, rewriteSubject(account.Domain, log), request)
		if err != nil {
			return err
		}
		if len(answer.Data) > 0 {
			return errors.New(string(answer.Data))
		}
	}
	return nil
}

// ServeRewrites has remove carry out Remove's large requests, until conn is closed. The sequences ascend.
func ServeRewrites(conn *nats.Conn, domain string, remove func(Log, []uint64) error) error {
	for _, log := range []Log{Links, Clicks} {
		_, err := conn.Subscribe(rewriteSubject(domain, log), func(request *nats.Msg) {
			sequences, err := decodeSequences(request.Data)
			if err == nil {
				err = remove(log, sequences)
			}
			var answer []byte
			if err != nil {
				answer = []byte(err.Error())
			}
			_ = request.Respond(answer) // The caller tries again.
		})
		if err != nil {
			return err
		}
	}
	return conn.Flush()
}

func decodeSequences(data []byte) (sequences []uint64, err error) {
	var sequence uint64
	for len(data) > 0 {
		gap, size := binary.Uvarint(data)
		if size <= 0 {
			return nil, errors.New("the request is no list of sequences")
		}
		sequence += gap
		sequences = append(sequences, sequence)
		data = data[size:]
	}
	return sequences, nil
}
