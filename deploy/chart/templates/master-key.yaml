{{- if not .Values.masterKey.existingSecret }}
{{- $name := include "sz-mcp.masterKeySecret" . }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "sz-mcp.labels" . | nindent 4 }}
  annotations:
    # The volume outlives the release, and is useless without this.
    helm.sh/resource-policy: keep
# A rendering that cannot see the cluster makes up a new key. The API server then refuses it, and the store is safe.
immutable: true
data:
  master-key: {{ lookup "v1" "Secret" .Release.Namespace $name | dig "data" "master-key" (randBytes 32 | b64enc) | quote }}
{{- end }}
