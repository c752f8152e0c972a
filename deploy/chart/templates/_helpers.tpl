{{- define "sz-mcp.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) }}
{{- /* A StatefulSet adds 11 characters to make a label, which may have 63. */}}
{{- $name | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "sz-mcp.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sz-mcp.labels" -}}
{{ include "sz-mcp.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sz-mcp.metadata" -}}
name: {{ include "sz-mcp.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "sz-mcp.labels" . | nindent 2 }}
{{- end }}

{{- define "sz-mcp.masterKeySecret" -}}
{{ .Values.masterKey.existingSecret | default (printf "%s-master-key" (include "sz-mcp.name" .)) }}
{{- end }}

{{- define "sz-mcp.publicUrl" -}}
{{- $fallback := empty .Values.ingress.host | ternary "http://localhost:8080" (printf "https://%s" .Values.ingress.host) }}
{{- .Values.publicUrl | default $fallback | trimSuffix "/" }}
{{- end }}

{{- /* The drain, the longest request, and time to send the last replies and flush. */}}
{{- define "sz-mcp.graceSeconds" -}}
{{- $settings := .Values.settings }}
{{- $end := toDate "2006-01-02 MST" "1970-01-01 UTC" | mustDateModify "15s" }}
{{- $end = $end | mustDateModify (dig "shutdown_drain" "0s" $settings) }}
{{- range $limit, $default := dict "request_body_time" "30s" "queue_wait" "10s" "run_wall_clock" "20s" }}
{{- $end = $end | mustDateModify (dig "limits" $limit $default $settings) }}
{{- end }}
{{- unixEpoch $end }}
{{- end }}
