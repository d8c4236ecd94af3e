# For `promtool test rules`. Each case has series that must fire and series that must not, a sample a minute.
rule_files: [alerts.yml]
tests:
  - name: "WaypostNoEdge: the only edge in eu is gone, and one of two in us"
    interval: 1m
    input_series:
      - {series: 'up{job="waypost", region="eu", instance="a"}', values: 0x30}
      - {series: 'up{job="waypost", region="us", instance="b"}', values: 0x30}
      - {series: 'up{job="waypost", region="us", instance="c"}', values: 1x30}
      - {series: 'waypost_edge_hot_links{region="us", instance="c"}', values: 0x30}
    alert_rule_test:
      - {alertname: WaypostNoEdge, eval_time: 1m}
      - alertname: WaypostNoEdge
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: page, region: eu}
            exp_annotations:
              summary: No edge is running in eu
              runbook: docs/operators/operations.md#waypostnoedge

  - name: "WaypostNoEdge: nothing is scraped"
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x30}
    alert_rule_test:
      - {alertname: WaypostNoEdge, eval_time: 1m}
      - alertname: WaypostNoEdge
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: page, job: waypost}
            exp_annotations:
              summary: No edge is running in any region
              runbook: docs/operators/operations.md#waypostnoedge

  - name: "WaypostProcessDown: a stays down, and b restarts"
    interval: 1m
    input_series:
      - {series: 'up{job="waypost", instance="a"}', values: 0x30}
      - {series: 'up{job="waypost", instance="b"}', values: 0 0 1x28}
      - {series: 'up{job="other", instance="c"}', values: 0x30}
    alert_rule_test:
      - {alertname: WaypostProcessDown, eval_time: 4m}
      - alertname: WaypostProcessDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: ticket, job: waypost, instance: a}
            exp_annotations:
              summary: a does not answer scrapes
              runbook: docs/operators/operations.md#waypostprocessdown

  - name: "WaypostRedirectsFailing: 2% in eu, 0.5% in us, and a scan in ap"
    interval: 1m
    input_series:
      - {series: 'waypost_edge_responses_total{region="eu", status="503"}', values: 0+20x30}
      - {series: 'waypost_edge_responses_total{region="eu", status="302"}', values: 0+1000x30}
      - {series: 'waypost_edge_responses_total{region="us", status="503"}', values: 0+5x30}
      - {series: 'waypost_edge_responses_total{region="us", status="302"}', values: 0+1000x30}
      - {series: 'waypost_edge_responses_total{region="ap", status="429"}', values: 0+1000x30}
    alert_rule_test:
      - {alertname: WaypostRedirectsFailing, eval_time: 2m}
      - alertname: WaypostRedirectsFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: page, region: eu}
            exp_annotations:
              summary: Over 1% of visits in eu fail
              runbook: docs/operators/operations.md#waypostredirectsfailing

  - name: "WaypostAPIFailing: 9% in eu, 2% in us, and bad requests in ap"
    interval: 1m
    input_series:
      - {series: 'waypost_console_requests_total{region="eu", status="503"}', values: 0+100x30}
      - {series: 'waypost_console_requests_total{region="eu", status="200"}', values: 0+1000x30}
      - {series: 'waypost_console_requests_total{region="us", status="503"}', values: 0+20x30}
      - {series: 'waypost_console_requests_total{region="us", status="200"}', values: 0+1000x30}
      - {series: 'waypost_console_requests_total{region="ap", status="422"}', values: 0+1000x30}
    alert_rule_test:
      - {alertname: WaypostAPIFailing, eval_time: 5m}
      - alertname: WaypostAPIFailing
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: page, region: eu}
            exp_annotations:
              summary: Over 5% of API requests in eu fail
              runbook: docs/operators/operations.md#waypostapifailing

  - name: "WaypostLinkStoreFailing: 9% in eu, and 2% in us"
    interval: 1m
    input_series:
      - {series: 'waypost_link_store_reads_total{region="eu", result="failed"}', values: 0+100x30}
      - {series: 'waypost_link_store_reads_total{region="eu", result="absent"}', values: 0+1000x30}
      - {series: 'waypost_link_store_reads_total{region="us", result="failed"}', values: 0+20x30}
      - {series: 'waypost_link_store_reads_total{region="us", result="absent"}', values: 0+1000x30}
    alert_rule_test:
      - {alertname: WaypostLinkStoreFailing, eval_time: 2m}
      - alertname: WaypostLinkStoreFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: page, region: eu}
            exp_annotations:
              summary: Over 5% of reads from the link store in eu fail
              runbook: docs/operators/operations.md#waypostlinkstorefailing

  - name: "WaypostLinksStale: eu's log stands still, us's moves, and ap is cut off"
    interval: 1m
    input_series:
      - {series: 'waypost_links_fresh_as_of_seconds{instance="a", origin="eu"}', values: 0x30}
      - {series: 'waypost_links_fresh_as_of_seconds{instance="a", origin="us"}', values: 0+60x30}
      - {series: 'waypost_links_fresh_as_of_seconds{instance="a", origin="ap"}', values: 0x30}
      - {series: 'waypost_region_reachable{instance="a", origin="ap"}', values: 0x30}
    alert_rule_test:
      - {alertname: WaypostLinksStale, eval_time: 3m}
      - alertname: WaypostLinksStale
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: page, instance: a, origin: eu}
            exp_annotations:
              summary: a is over a minute behind the link log of eu
              runbook: docs/operators/operations.md#waypostlinksstale

  - name: "WaypostRegionUnreachable: no process reaches ap, and one reaches us"
    interval: 1m
    input_series:
      - {series: 'waypost_region_reachable{region="eu", instance="a", origin="ap"}', values: 0x30}
      - {series: 'waypost_region_reachable{region="eu", instance="a", origin="us"}', values: 0x30}
      - {series: 'waypost_region_reachable{region="eu", instance="b", origin="us"}', values: 1x30}
    alert_rule_test:
      - {alertname: WaypostRegionUnreachable, eval_time: 4m}
      - alertname: WaypostRegionUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page, region: eu, origin: ap}
            exp_annotations:
              summary: eu is cut off from ap
              runbook: docs/operators/operations.md#waypostregionunreachable

  - name: "WaypostProjectorBehind: eu's only projector lags, and one of two in us"
    interval: 1m
    input_series:
      - {series: 'waypost_projector_lag_events{region="eu", instance="a", origin="eu"}', values: 20000x30}
      - {series: 'waypost_projector_lag_events{region="us", instance="b", origin="eu"}', values: 20000x30}
      - {series: 'waypost_projector_lag_events{region="us", instance="c", origin="eu"}', values: 9000x30}
    alert_rule_test:
      - {alertname: WaypostProjectorBehind, eval_time: 9m}
      - alertname: WaypostProjectorBehind
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: ticket, region: eu, origin: eu}
            exp_annotations:
              summary: The link store in eu lacks over 10,000 events from eu
              runbook: docs/operators/operations.md#waypostprojectorbehind

  - name: "WaypostTailOverflowed: one process in eu"
    interval: 1m
    input_series:
      - {series: 'waypost_link_tail_overflowed{region="eu", instance="a"}', values: 1x30}
      - {series: 'waypost_link_tail_overflowed{region="eu", instance="b"}', values: 0x30}
      - {series: 'waypost_link_tail_overflowed{region="us", instance="c"}', values: 0x30}
    alert_rule_test:
      - {alertname: WaypostTailOverflowed, eval_time: 0m}
      - alertname: WaypostTailOverflowed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: page, region: eu}
            exp_annotations:
              summary: Uncached links in eu get 503, since the link store is too far behind
              runbook: docs/operators/operations.md#wayposttailoverflowed

  - name: "WaypostLogUnreadable: the projector in a, and analytics in b"
    interval: 1m
    input_series:
      - {series: 'waypost_projector_stopped{instance="a", origin="eu"}', values: 1x30}
      - {series: 'waypost_analytics_halted_logs{instance="a"}', values: 0x30}
      - {series: 'waypost_projector_stopped{instance="b", origin="eu"}', values: 0x30}
      - {series: 'waypost_analytics_halted_logs{instance="b"}', values: 2x30}
      - {series: 'waypost_projector_stopped{instance="c", origin="eu"}', values: 0x30}
      - {series: 'waypost_analytics_halted_logs{instance="c"}', values: 0x30}
    alert_rule_test:
      - {alertname: WaypostLogUnreadable, eval_time: 0m}
      - alertname: WaypostLogUnreadable
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: a has stopped at an event that it cannot read
              runbook: docs/operators/operations.md#waypostlogunreadable
          - exp_labels: {severity: page, instance: b}
            exp_annotations:
              summary: b has stopped at an event that it cannot read
              runbook: docs/operators/operations.md#waypostlogunreadable

  - name: "WaypostClicksSpooling: a's spool grows, and b's drains"
    interval: 1m
    input_series:
      - {series: 'waypost_edge_spool_bytes{instance="a"}', values: 100+100x30}
      - {series: 'waypost_edge_spool_bytes{instance="b"}', values: 100 100 0x28}
    alert_rule_test:
      - {alertname: WaypostClicksSpooling, eval_time: 4m}
      - alertname: WaypostClicksSpooling
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: Clicks wait on the disk of a
              runbook: docs/operators/operations.md#waypostclicksspooling

  - name: "WaypostClicksLost: a duplicate is no loss"
    interval: 1m
    input_series:
      - {series: 'waypost_edge_clicks_lost_total{region="eu", reason="outbox_full"}', values: 0x4 7x25}
      - {series: 'waypost_analytics_dropped_total{region="eu", reason="expired_batch"}', values: 0x4 1x25}
      - {series: 'waypost_analytics_dropped_total{region="eu", reason="duplicate_batch"}', values: 0+5x30}
    alert_rule_test:
      - {alertname: WaypostClicksLost, eval_time: 4m}
      - alertname: WaypostClicksLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: ticket, region: eu, reason: outbox_full}
            exp_annotations:
              summary: Click data was lost in eu (outbox_full)
              runbook: docs/operators/operations.md#waypostclickslost
          - exp_labels: {severity: ticket, region: eu, reason: expired_batch}
            exp_annotations:
              summary: Click data was lost in eu (expired_batch)
              runbook: docs/operators/operations.md#waypostclickslost

  - name: "WaypostDetailSampled: a stays degraded, and b recovers"
    interval: 1m
    input_series:
      - {series: 'waypost_edge_mode{instance="a", mode="NORMAL"}', values: 0x30}
      - {series: 'waypost_edge_mode{instance="b", mode="NORMAL"}', values: 0x9 1x20}
      - {series: 'waypost_edge_mode{instance="b", mode="STALLED"}', values: 0x30}
    alert_rule_test:
      - {alertname: WaypostDetailSampled, eval_time: 14m}
      - alertname: WaypostDetailSampled
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a, mode: NORMAL}
            exp_annotations:
              summary: a has been sampling detail for 15 minutes
              runbook: docs/operators/operations.md#waypostdetailsampled

  - name: "WaypostStatsStoreDown: for all in eu, and one of two in us"
    interval: 1m
    input_series:
      - {series: 'waypost_analytics_store_up{region="eu", instance="a"}', values: 0x30}
      - {series: 'waypost_analytics_store_up{region="us", instance="b"}', values: 0x30}
      - {series: 'waypost_analytics_store_up{region="us", instance="c"}', values: 1x30}
    alert_rule_test:
      - {alertname: WaypostStatsStoreDown, eval_time: 4m}
      - alertname: WaypostStatsStoreDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: ticket, region: eu}
            exp_annotations:
              summary: The stats store in eu does not answer
              runbook: docs/operators/operations.md#waypoststatsstoredown

  - name: one of two stats stores is away
    interval: 1m
    input_series:
      - {series: 'waypost_analytics_stores{region="eu", state="current"}', values: 1x30}
      - {series: 'waypost_analytics_stores{region="eu", state="away"}', values: 1x30}
      - {series: 'waypost_analytics_stores{region="us", state="current"}', values: 2x30}
      - {series: 'waypost_analytics_stores{region="us", state="away"}', values: 0x30}
    alert_rule_test:
      - {alertname: WaypostStatsStoreLost, eval_time: 14m}
      - alertname: WaypostStatsStoreLost
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: ticket, region: eu}
            exp_annotations:
              summary: A stats store in eu is away, behind or incomplete
              runbook: docs/operators/operations.md#waypoststatsstorelost

  - name: "WaypostStatsBehind: eu's clicks stand still, us's move, and ap is cut off"
    interval: 1m
    input_series:
      - {series: 'waypost_analytics_as_of_timestamp_seconds{region="eu", origin="eu"}', values: 0x30}
      - {series: 'waypost_analytics_as_of_timestamp_seconds{region="eu", origin="us"}', values: 0+60x30}
      - {series: 'waypost_analytics_as_of_timestamp_seconds{region="eu", origin="ap"}', values: 0x30}
      - {series: 'waypost_region_reachable{region="eu", origin="ap"}', values: 0x30}
    alert_rule_test:
      - {alertname: WaypostStatsBehind, eval_time: 15m}
      - alertname: WaypostStatsBehind
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: ticket, region: eu, origin: eu}
            exp_annotations:
              summary: Stats in eu are over 5 minutes behind the clicks of eu
              runbook: docs/operators/operations.md#waypoststatsbehind

  - name: "WaypostClicksAtRisk: one of two stores and a mirror fall behind, by a hundredth and a fiftieth a minute"
    interval: 1m
    input_series:
      - {series: 'waypost_click_log_unread_ratio{region="eu", origin="eu", reader="stats store a", instance="x"}', values: 0+0.01x30}
      - {series: 'waypost_click_log_unread_ratio{region="eu", origin="eu", reader="stats store b", instance="x"}', values: 0x30}
      - {series: 'waypost_click_log_unread_ratio{region="eu", origin="eu", reader="region us", instance="x"}', values: 0+0.02x30}
    alert_rule_test:
      - {alertname: WaypostClicksAtRisk, eval_time: 12m}
      - alertname: WaypostClicksAtRisk
        eval_time: 29m
        exp_alerts:
          - exp_labels: {severity: page, region: eu, origin: eu, reader: region us}
            exp_annotations:
              summary: The region us is on its way to losing clicks of eu from the log in eu
              runbook: docs/operators/operations.md#waypostclicksatrisk
          - exp_labels: {severity: page, region: eu, origin: eu, reader: stats store a}
            exp_annotations:
              summary: The stats store a is on its way to losing clicks of eu from the log in eu
              runbook: docs/operators/operations.md#waypostclicksatrisk

  - name: "WaypostLogLacksReplicas: two logs in eu stay short, and a server in us restarts"
    interval: 1m
    input_series:
      - {series: 'waypost_log_replicas_wanted{region="eu", origin="eu", log="LINKS"}', values: 3x30}
      - {series: 'waypost_log_replicas_current{region="eu", origin="eu", log="LINKS"}', values: 1x30}
      - {series: 'waypost_log_replicas_wanted{region="eu", origin="us", log="LINKS"}', values: 3x30}
      - {series: 'waypost_log_replicas_current{region="eu", origin="us", log="LINKS"}', values: 2x30}
      - {series: 'waypost_log_replicas_wanted{region="us", origin="us", log="LINKS"}', values: 3x30}
      - {series: 'waypost_log_replicas_current{region="us", origin="us", log="LINKS"}', values: 2 2 2 3x27}
    alert_rule_test:
      - {alertname: WaypostLogLacksReplicas, eval_time: 9m}
      - alertname: WaypostLogLacksReplicas
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: ticket, region: eu}
            exp_annotations:
              summary: 2 of the logs in eu have too few current replicas
              runbook: docs/operators/operations.md#waypostloglacksreplicas

  - name: "WaypostLogNearlyFull: the link log fills, the control log has no bound, and a full click log is normal"
    interval: 1m
    input_series:
      - {series: 'waypost_log_bytes{region="eu", origin="eu", log="LINKS"}', values: 70+1x30}
      - {series: 'waypost_log_max_bytes{region="eu", origin="eu", log="LINKS"}', values: 100x30}
      - {series: 'waypost_log_bytes{region="eu", origin="eu", log="CONTROL"}', values: 100x30}
      - {series: 'waypost_log_max_bytes{region="eu", origin="eu", log="CONTROL"}', values: 0x30}
      - {series: 'waypost_log_bytes{region="eu", origin="eu", log="CLICKS"}', values: 100x30}
      - {series: 'waypost_log_max_bytes{region="eu", origin="eu", log="CLICKS"}', values: 100x30}
    alert_rule_test:
      - {alertname: WaypostLogNearlyFull, eval_time: 10m}
      - alertname: WaypostLogNearlyFull
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: page, region: eu, origin: eu, log: LINKS}
            exp_annotations:
              summary: LINKS in eu is over 80% full, and will refuse changes
              runbook: docs/operators/operations.md#waypostlognearlyfull

  - name: "WaypostNATSAccountNearlyFull: eu's account fills, and us's has no limit"
    interval: 1m
    input_series:
      - {series: 'waypost_nats_account_storage_ratio{region="eu"}', values: 0.9x30}
      - {series: 'waypost_nats_account_storage_ratio{region="us"}', values: 0x30}
    alert_rule_test:
      - {alertname: WaypostNATSAccountNearlyFull, eval_time: 1m}
      - alertname: WaypostNATSAccountNearlyFull
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: page, region: eu}
            exp_annotations:
              summary: The NATS account in eu has used over 80% of its storage
              runbook: docs/operators/operations.md#waypostnatsaccountnearlyfull

  - name: "WaypostScanningBehind: eu's hook falls behind, nobody in ap has the job, and us keeps up beside a standby"
    interval: 1m
    input_series:
      - {series: 'waypost_notifier_scan_backlog_seconds{region="eu", service="hook"}', values: 0+60x60}
      - {series: 'waypost_notifier_scan_active{region="eu", service="hook"}', values: 1x60}
      - {series: 'waypost_notifier_scan_active{region="ap", service="hook"}', values: 1x25 0x35}
      - {series: 'waypost_notifier_scan_backlog_seconds{region="us", service="hook"}', values: 90x60}
      - {series: 'waypost_notifier_scan_active{region="us", service="hook", instance="a"}', values: 1x60}
      - {series: 'waypost_notifier_scan_active{region="us", service="hook", instance="b"}', values: 0x60}
    alert_rule_test:
      - {alertname: WaypostScanningBehind, eval_time: 35m}
      - alertname: WaypostScanningBehind
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: ticket, region: eu, service: hook}
            exp_annotations:
              summary: New destinations in eu are not being checked by hook
              runbook: docs/operators/operations.md#waypostscanningbehind
          - exp_labels: {severity: ticket, region: ap, service: hook}
            exp_annotations:
              summary: New destinations in ap are not being checked by hook
              runbook: docs/operators/operations.md#waypostscanningbehind
