{{- $metadata := merge (include "sz-mcp.metadata" . | fromYaml) (dict "labels" .Values.monitoring.labels) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  # The alert rules find the gateway by this job name.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "sz-mcp.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sz-mcp.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "sz-mcp.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  sz-mcp.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
