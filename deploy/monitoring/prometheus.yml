global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: waypost
    static_configs:
      # The operations listener of each process, in a group for each region.
      - targets: ["127.0.0.1:8082"]
        labels: {region: main}
