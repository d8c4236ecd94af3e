# They expect the job "waypost", and a label "region" on each target: see prometheus.yml.
groups:
  - name: waypost
    rules:
      - alert: WaypostNoEdge
        expr: |
          (count by (region) (up{job="waypost"}) unless count by (region) (waypost_edge_hot_links))
          or absent(up{job="waypost"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: 'No edge is running in {{ or $labels.region "any region" }}'
          runbook: docs/operators/operations.md#waypostnoedge

      - alert: WaypostProcessDown
        expr: up{job="waypost"} == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.instance }} does not answer scrapes'
          runbook: docs/operators/operations.md#waypostprocessdown

      - alert: WaypostRedirectsFailing
        expr: |
          sum by (region) (rate(waypost_edge_responses_total{status=~"500|503"}[5m]))
            / sum by (region) (rate(waypost_edge_responses_total[5m])) > 0.01
        for: 2m
        labels: {severity: page}
        annotations:
          summary: 'Over 1% of visits in {{ $labels.region }} fail'
          runbook: docs/operators/operations.md#waypostredirectsfailing

      - alert: WaypostAPIFailing
        expr: |
          sum by (region) (rate(waypost_console_requests_total{status=~"5..", status!="501"}[5m]))
            / sum by (region) (rate(waypost_console_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: page}
        annotations:
          summary: 'Over 5% of API requests in {{ $labels.region }} fail'
          runbook: docs/operators/operations.md#waypostapifailing

      - alert: WaypostLinkStoreFailing
        expr: |
          sum by (region) (rate(waypost_link_store_reads_total{result="failed"}[5m]))
            / sum by (region) (rate(waypost_link_store_reads_total[5m])) > 0.05
        for: 2m
        labels: {severity: page}
        annotations:
          summary: 'Over 5% of reads from the link store in {{ $labels.region }} fail'
          runbook: docs/operators/operations.md#waypostlinkstorefailing

      - alert: WaypostLinksStale
        expr: |
          timestamp(waypost_links_fresh_as_of_seconds) - waypost_links_fresh_as_of_seconds > 60
          unless on (instance, origin) waypost_region_reachable == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.instance }} is over a minute behind the link log of {{ $labels.origin }}'
          runbook: docs/operators/operations.md#waypostlinksstale

      - alert: WaypostRegionUnreachable
        expr: max by (region, origin) (waypost_region_reachable) == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.region }} is cut off from {{ $labels.origin }}'
          runbook: docs/operators/operations.md#waypostregionunreachable

      - alert: WaypostProjectorBehind
        expr: min by (region, origin) (waypost_projector_lag_events) > 10000
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: 'The link store in {{ $labels.region }} lacks over 10,000 events from {{ $labels.origin }}'
          runbook: docs/operators/operations.md#waypostprojectorbehind

      - alert: WaypostTailOverflowed
        expr: max by (region) (waypost_link_tail_overflowed) == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: 'Uncached links in {{ $labels.region }} get 503, since the link store is too far behind'
          runbook: docs/operators/operations.md#wayposttailoverflowed

      - alert: WaypostLogUnreadable
        expr: max by (region, instance) (waypost_projector_stopped or waypost_analytics_halted_logs) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.instance }} has stopped at an event that it cannot read'
          runbook: docs/operators/operations.md#waypostlogunreadable

      - alert: WaypostClicksSpooling
        expr: waypost_edge_spool_bytes > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: 'Clicks wait on the disk of {{ $labels.instance }}'
          runbook: docs/operators/operations.md#waypostclicksspooling

      - alert: WaypostClicksLost
        expr: |
          sum by (region, reason) (increase(waypost_edge_clicks_lost_total[15m])) > 0
          or sum by (region, reason) (increase(waypost_analytics_dropped_total{reason!="duplicate_batch"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: 'Click data was lost in {{ $labels.region }} ({{ $labels.reason }})'
          runbook: docs/operators/operations.md#waypostclickslost

      - alert: WaypostDetailSampled
        expr: waypost_edge_mode{mode="NORMAL"} == 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.instance }} has been sampling detail for 15 minutes'
          runbook: docs/operators/operations.md#waypostdetailsampled

      - alert: WaypostStatsStoreDown
        expr: max by (region) (waypost_analytics_store_up) == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: 'The stats store in {{ $labels.region }} does not answer'
          runbook: docs/operators/operations.md#waypoststatsstoredown

      - alert: WaypostStatsStoreLost
        expr: max by (region) (waypost_analytics_stores{state!="current"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: 'A stats store in {{ $labels.region }} is away, behind or incomplete'
          runbook: docs/operators/operations.md#waypoststatsstorelost

      - alert: WaypostStatsBehind
        expr: |
          min by (region, origin) (timestamp(waypost_analytics_as_of_timestamp_seconds) - waypost_analytics_as_of_timestamp_seconds) > 300
          unless on (region, origin) max by (region, origin) (waypost_region_reachable) == 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: 'Stats in {{ $labels.region }} are over 5 minutes behind the clicks of {{ $labels.origin }}'
          runbook: docs/operators/operations.md#waypoststatsbehind

      - alert: WaypostClicksAtRisk
        expr: max by (region, origin, reader) (waypost_click_log_unread_ratio) > 0.25
        for: 2m
        labels: {severity: page}
        annotations:
          summary: 'The {{ $labels.reader }} is on its way to losing clicks of {{ $labels.origin }} from the log in {{ $labels.region }}'
          runbook: docs/operators/operations.md#waypostclicksatrisk

      - alert: WaypostLogLacksReplicas
        expr: |
          count by (region) (
            max by (region, origin, log) (waypost_log_replicas_current) < max by (region, origin, log) (waypost_log_replicas_wanted))
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $value }} of the logs in {{ $labels.region }} have too few current replicas'
          runbook: docs/operators/operations.md#waypostloglacksreplicas

      - alert: WaypostLogNearlyFull
        expr: max by (region, origin, log) (waypost_log_bytes{log!="CLICKS"} / (waypost_log_max_bytes > 0)) > 0.8
        for: 2m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.log }} in {{ $labels.region }} is over 80% full, and will refuse changes'
          runbook: docs/operators/operations.md#waypostlognearlyfull

      - alert: WaypostNATSAccountNearlyFull
        expr: max by (region) (waypost_nats_account_storage_ratio) > 0.8
        for: 2m
        labels: {severity: page}
        annotations:
          summary: 'The NATS account in {{ $labels.region }} has used over 80% of its storage'
          runbook: docs/operators/operations.md#waypostnatsaccountnearlyfull

      - alert: WaypostScanningBehind
        expr: |
          max by (region, service) (waypost_notifier_scan_backlog_seconds) > 1800
            or max by (region, service) (waypost_notifier_scan_active) == 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: 'New destinations in {{ $labels.region }} are not being checked by {{ $labels.service }}'
          runbook: docs/operators/operations.md#waypostscanningbehind
