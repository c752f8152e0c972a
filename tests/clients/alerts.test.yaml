# For `promtool test rules`. In each case, instance "bad" should alert, and "good" is just short of it.
rule_files: [../../deploy/chart/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="bad", job="sz-mcp"}', values: 0x30}
      - {series: 'up{instance="good", job="sz-mcp"}', values: 1x27 0x2}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="SzMcpDown", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series: [{series: 'up{job="other"}', values: 1x30}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="SzMcpDown", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'szmcp_store_up{instance="bad"}', values: 1x27 0x2}
      - {series: 'szmcp_store_up{instance="good"}', values: 1x29 0}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="SzMcpStoreDown", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'szmcp_store_up{instance="bad"}', values: 1x30}
      - {series: 'szmcp_store_up{instance="good"}', values: 1x30}
      - {series: 'szmcp_store_errors_total{instance="bad"}', values: 0x25 1x4}
      - {series: 'szmcp_store_errors_total{instance="good"}', values: 0x5 1x24}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="SzMcpStoreErrors", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'szmcp_runs_total{instance="bad", outcome="internal"}', values: 0+20x30}
      - {series: 'szmcp_runs_total{instance="good", outcome="internal"}', values: 0+9x30}
      - {series: 'szmcp_runs_total{instance="bad", outcome="runtime_error"}', values: 0+1000x30}
      - {series: 'szmcp_runs_total{instance="good", outcome="runtime_error"}', values: 0+1000x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="SzMcpInternalErrors", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'szmcp_http_requests_total{instance="bad", route="/mcp", status="5xx"}', values: 0+6x30}
      - {series: 'szmcp_http_requests_total{instance="good", route="/mcp", status="5xx"}', values: 0+4x30}
      - {series: 'szmcp_http_requests_total{instance="bad", route="/", status="4xx"}', values: 0+100x30}
      - {series: 'szmcp_http_requests_total{instance="good", route="/", status="4xx"}', values: 0+100x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="SzMcpServerErrors", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'szmcp_pool_memory_bytes{instance="bad"}', values: 80x30}
      - {series: 'szmcp_pool_memory_bytes{instance="good"}', values: 70x30}
      - {series: 'szmcp_pool_budget_bytes{instance="bad"}', values: 100x30}
      - {series: 'szmcp_pool_budget_bytes{instance="good"}', values: 100x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="SzMcpMemoryNearBudget", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'szmcp_limits_reached_total{instance="bad", limit="pool_memory"}', values: 0+1x30}
      - {series: 'szmcp_limits_reached_total{instance="good", limit="pool_memory"}', values: 0x27 50x2}
      - {series: 'szmcp_limits_reached_total{instance="bad", limit="run_memory"}', values: 0x30}
      - {series: 'szmcp_limits_reached_total{instance="good", limit="run_memory"}', values: 0+9x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="SzMcpOutOfMemory", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'szmcp_logons_total{instance="bad", outcome="failed"}', values: 0+1x30}
      - {series: 'szmcp_logons_total{instance="good", outcome="failed"}', values: 0+1x30}
      - {series: 'szmcp_controller_requests_total{instance="bad", outcome="no_answer"}', values: 0+5x30}
      - {series: 'szmcp_controller_requests_total{instance="good", outcome="no_answer"}', values: 0+5x30}
      - {series: 'szmcp_controller_requests_total{instance="bad", outcome="ok"}', values: 9x30}
      - {series: 'szmcp_controller_requests_total{instance="good", outcome="ok"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="SzMcpControllersUnreachable", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'szmcp_audit_users_short_of_room{instance="bad"}', values: 1x30}
      - {series: 'szmcp_audit_users_short_of_room{instance="good"}', values: 0x27 1x2}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="SzMcpAuditRoomShort", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'szmcp_audit_excess_bytes{instance="bad"}', values: 1x30}
      - {series: 'szmcp_audit_excess_bytes{instance="good"}', values: 0x20 1x9}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="SzMcpAuditOverSize", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
