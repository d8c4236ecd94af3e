package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/domain/api"
)

func deliveriesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "deliveries ID", Short: "List a webhook's latest attempts"}
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		list, err := in.api.Deliveries(ctx, in.args[0])
		if err != nil {
			return err
		}
		return in.show(list, func() {
			if len(list.Deliveries) == 0 {
				in.notes.linef("No recent attempts.")
				return
			}
			rows := [][]string{{"WHEN", "EVENT", "TYPE", "LINK", "EVENT'S TIME", "OUTCOME"}}
			for _, delivery := range list.Deliveries {
				about := "-"
				if delivery.Link != nil {
					about = delivery.Link.ShortURL
				}
				eventTime := delivery.Timestamp.UTC().Format(time.RFC3339) // As `replay --since` takes it.
				rows = append(rows, []string{localTime(delivery.At), delivery.EventID, delivery.Type, about, eventTime, outcomeOfDelivery(delivery)})
			}
			in.out.table(rows)
		})
	})
}

func outcomeOfDelivery(delivery api.Delivery) string {
	if delivery.Delivered {
		return fmt.Sprintf("delivered: %d in %d ms", delivery.Status, delivery.TookMS)
	}
	return "failed: " + delivery.Error
}

func testWebhookCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "test ID", Short: "Send a test event, and fail unless the receiver takes it"}
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		delivery, err := in.api.TestWebhook(ctx, in.args[0])
		if err != nil {
			return err
		}
		err = in.show(delivery, func() {
			if delivery.Delivered {
				in.out.linef("The test event was %s.", outcomeOfDelivery(*delivery))
			}
		})
		if !delivery.Delivered {
			return fmt.Errorf("the test event %s", outcomeOfDelivery(*delivery))
		}
		return err
	})
}
