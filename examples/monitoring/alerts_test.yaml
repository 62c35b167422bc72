# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy daemon raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="damper"}', values: 1x300}
      - {series: 'damper_state_up{job="damper"}', values: 1x300}
      - {series: 'damper_passes_total{job="damper", condition="in-sync"}', values: 0+1x300}
      - {series: 'damper_stacks{job="damper", condition="in-sync"}', values: 1x300}
      - {series: 'damper_source_last_success_timestamp_seconds{job="damper", source="git"}', values: 0+60x300}
      - {series: 'damper_stack_condition{job="damper", stack="web", condition="in-sync"}', values: 1x300}
      - {series: 'damper_stack_pending_approvals{job="damper", stack="web"}', values: 0x300}
      - {series: 'damper_stack_violations{job="damper", stack="web"}', values: 0x300}
      - {series: 'damper_cloud_requests_total{job="damper", service="nova", outcome="ok"}', values: 0+1x300}
      - {series: 'damper_cloud_requests_total{job="damper", service="nova", outcome="rejected"}', values: 0+1x300}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[5h])', eval_time: 5h, exp_samples: []}

  - name: each trouble raises one alert, however many daemons tell of it
    interval: 1m
    input_series:
      - {series: 'up{job="damper", instance="a"}', values: 0x300}
      - {series: 'damper_state_up{job="damper", instance="b"}', values: 0x300}
      - {series: 'damper_passes_total{job="damper", condition="in-sync"}', values: 7x300}
      - {series: 'damper_stacks{job="damper", condition="in-sync"}', values: 1x300}
      - {series: 'damper_source_last_success_timestamp_seconds{job="damper", source="git"}', values: 0x300}
      - {series: 'damper_stack_condition{job="damper", instance="b", stack="web", condition="denied"}', values: 1x300}
      - {series: 'damper_stack_condition{job="damper", instance="c", stack="web", condition="denied"}', values: 1x300}
      - {series: 'damper_stack_condition{job="damper", stack="db", condition="failed"}', values: 1x290 stale _ 1x10}
      - {series: 'damper_stack_condition{job="damper", stack="old", condition="out-of-sync"}', values: 1x300}
      - {series: 'damper_stack_pending_approvals{job="damper", stack="web"}', values: 2x300}
      - {series: 'damper_stack_violations{job="damper", stack="web"}', values: 1x300}
      - {series: 'damper_cloud_requests_total{job="damper", service="nova", outcome="ok"}', values: 0+1x300}
      - {series: 'damper_cloud_requests_total{job="damper", service="nova", outcome="unanswered"}', values: 0+1x300}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5h
        exp_samples:
          - {labels: '{alertname="DamperDown"}', value: 1}
          - {labels: '{alertname="DamperStateUnreadable"}', value: 1}
          - {labels: '{alertname="DamperStalled"}', value: 1}
          - {labels: '{alertname="DamperSourceUnreadable"}', value: 1}
          - {labels: '{alertname="DamperStackFailed"}', value: 1}
          - {labels: '{alertname="DamperStackRefused"}', value: 1}
          - {labels: '{alertname="DamperStackOutOfSync"}', value: 1}
          - {labels: '{alertname="DamperApprovalWaiting"}', value: 1}
          - {labels: '{alertname="DamperPolicyViolated"}', value: 1}
          - {labels: '{alertname="DamperCloudErrors"}', value: 1}
