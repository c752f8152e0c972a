{{- define "sz-mcp.settings" -}}
{{- range $key := list "listen" "public_url" "data_dir" "metrics" "tls" "master_key" "master_key_file" "previous_master_key" "database_url" "database_ca_file" }}
{{- if hasKey $.Values.settings $key }}
{{- fail (printf "settings.%s is the chart's to set: see publicUrl, ingress, masterKey, persistence and database in values.yaml" $key) }}
{{- end }}
{{- end }}
{{- if or (hasKey ($.Values.settings.oidc | default dict) "client_secret") (hasKey $.Values.settings "oidc.client_secret") }}
{{- fail "settings.oidc.client_secret would go into a ConfigMap. Give it from a Secret, as SZMCP_OIDC__CLIENT_SECRET in extraEnv" }}
{{- end }}
{{- $isPrivate := regexMatch "^(https://|http://(([^/]+[.])?localhost|127[.][0-9.]+|[[]::1[]])(:[0-9]+)?$)" (include "sz-mcp.publicUrl" .) }}
{{- if not (or $isPrivate .Values.settings.allow_cleartext) }}
{{- fail "this publicUrl would send tokens and passwords in the clear. Use https://, or set settings.allow_cleartext=true" }}
{{- end }}
{{- $own := dict "listen" "0.0.0.0:8080" "metrics" (dict "listen" "0.0.0.0:9464") }}
{{- $_ := set $own "public_url" (include "sz-mcp.publicUrl" .) }}
{{- $_ = set $own "master_key_file" "/etc/sz-mcp/secrets/master-key" }}
{{- if not .Values.database.urlSecret }}
{{- $_ = set $own "data_dir" (printf "/data/%s" .Values.persistence.folder) }}
{{- else if .Values.database.caSecret }}
{{- $_ = set $own "database_ca_file" "/etc/sz-mcp/secrets/database-ca.crt" }}
{{- end }}
{{- if .Values.ingress.host }}
{{- $_ = set $own "trusted_proxies" .Values.ingress.trustedProxies }}
{{- end }}
{{- range $key, $value := mustMergeOverwrite $own .Values.settings }}
{{ $key }} = {{ include "sz-mcp.toml" $value }}
{{- end }}
{{- end }}

{{- /* Helm reads every number as a float, and its toToml would write 50 as 50.0, which no count accepts. */}}
{{- define "sz-mcp.toml" -}}
{{- $parts := list }}
{{- if kindIs "map" . }}
{{- range $key, $value := . }}
{{- $parts = append $parts (printf "%s = %s" (toJson $key) (include "sz-mcp.toml" $value)) }}
{{- end }}
{{- printf "{ %s }" (join ", " $parts) }}
{{- else if kindIs "slice" . }}
{{- range . }}
{{- $parts = append $parts (include "sz-mcp.toml" .) }}
{{- end }}
{{- printf "[%s]" (join ", " $parts) }}
{{- else }}
{{- toJson . }}
{{- end }}
{{- end }}
