# Alerts for Prometheus. They assume that the scrape job is named damper, and that --interval is a few minutes at most.
# Daemons that share a state report the same stacks, so the rules drop the instance.
groups:
  - name: damper
    rules:
      - alert: DamperDown
        expr: up{job="damper"} == 0 or absent(up{job="damper"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A Damper daemon does not answer.
      - alert: DamperStateUnreadable
        expr: damper_state_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its state."
      - alert: DamperStalled
        expr: sum by (job) (rate(damper_passes_total[30m])) == 0 and on (job) sum by (job) (damper_stacks{condition!="suspended"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No pass has ended for 30 minutes, so drift is not repaired.
      - alert: DamperSourceUnreadable
        expr: time() - max by (job, source) (damper_source_last_success_timestamp_seconds) > 15 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} has not been read for 15 minutes."
      - alert: DamperStackFailed
        # Each new try shows as applying for a while, which must not start the wait anew.
        expr: max by (job, stack) (max_over_time(damper_stack_condition{condition="failed"}[5m]))
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The stack {{ $labels.stack }} keeps failing."
      - alert: DamperStackRefused
        expr: max by (job, stack, condition) (damper_stack_condition{condition=~"denied|invalid|blocked"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The stack {{ $labels.stack }} is {{ $labels.condition }}, and does not follow git."
      - alert: DamperStackOutOfSync
        expr: max by (job, stack) (damper_stack_condition{condition="out-of-sync"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The stack {{ $labels.stack }} differs from git, and is only observed."
      - alert: DamperApprovalWaiting
        expr: max by (job, stack) (damper_stack_pending_approvals) > 0
        for: 4h
        labels: {severity: info}
        annotations:
          summary: "The stack {{ $labels.stack }} has waited 4 hours for an approval."
      - alert: DamperPolicyViolated
        expr: max by (job, stack) (damper_stack_violations) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Objects of the stack {{ $labels.stack }} break policy in the cloud."
      - alert: DamperCloudErrors
        expr: >-
          sum by (job, service) (rate(damper_cloud_requests_total{outcome=~"error|unanswered"}[10m]))
          / sum by (job, service) (rate(damper_cloud_requests_total[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a fifth of the requests to {{ $labels.service }} fail."
