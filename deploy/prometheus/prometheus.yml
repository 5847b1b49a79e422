# For compose.yaml, where the name `worker` resolves to every replica.
global: {scrape_interval: 10s, evaluation_interval: 10s}
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: streambandit
    dns_sd_configs:
      - {names: [worker], type: A, port: 9464}
