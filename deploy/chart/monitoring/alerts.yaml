# A Prometheus rule file. One tenant's bad program or dead controller is not the operator's emergency, so no rule
# counts those.
groups:
  - name: sz-mcp
    rules:
      - alert: SzMcpDown
        expr: up{job=~".*sz-mcp.*"} == 0 or absent(up{job=~".*sz-mcp.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The gateway cannot be scraped. Read its log, and check who may reach its metrics port.
      - alert: SzMcpStoreDown
        expr: szmcp_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The store fails its check, so the gateway is not ready. Check the disk or the database.
      - alert: SzMcpStoreErrors
        expr: increase(szmcp_store_errors_total[10m]) > 0 and szmcp_store_up == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Some operations of the store failed. The log has the causes.
      - alert: SzMcpInternalErrors
        expr: >-
          sum without (outcome) (rate(szmcp_runs_total{outcome="internal"}[5m]))
          / sum without (outcome) (rate(szmcp_runs_total[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: More than 1% of runs fail inside the gateway. The log has the causes.
      - alert: SzMcpServerErrors
        expr: >-
          sum without (route, status) (rate(szmcp_http_requests_total{status="5xx"}[5m]))
          / sum without (route, status) (rate(szmcp_http_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: More than 5% of HTTP requests get a server error. The log names the routes.
      - alert: SzMcpMemoryNearBudget
        expr: avg_over_time(szmcp_pool_memory_bytes[10m]) / szmcp_pool_budget_bytes > 0.75
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workers use over 75% of their budget, and runs are refused at 90%. Add memory or replicas.
      - alert: SzMcpOutOfMemory
        expr: rate(szmcp_limits_reached_total{limit="pool_memory"}[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Runs are being refused or stopped for want of memory. See the heaviest users at /operator.
      - alert: SzMcpControllersUnreachable
        expr: >-
          sum without (outcome) (rate(szmcp_logons_total{outcome="failed"}[15m])) > 0
          unless sum without (outcome) (rate(szmcp_controller_requests_total{outcome!="no_answer"}[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Logons fail and no controller answers. Check DNS, the NetworkPolicy and the firewall.
      - alert: SzMcpAuditRoomShort
        expr: szmcp_audit_users_short_of_room > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A user's space in the audit log is nearly full, and their changes are refused when it is. See /operator.
      - alert: SzMcpAuditOverSize
        expr: szmcp_audit_excess_bytes > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The records of changes have outgrown audit_changes_size, and none is deleted early. Check the disk.
