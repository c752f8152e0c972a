{{- if not .Values.database.urlSecret }}
{{- if gt (int .Values.replicas) 1 }}
{{- fail "sled can be opened by one replica only. For more, use PostgreSQL: set database.urlSecret" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "sz-mcp.metadata" . | nindent 2 }}
spec:
  serviceName: {{ include "sz-mcp.name" . }}
  replicas: {{ kindIs "invalid" .Values.replicas | ternary 1 .Values.replicas }}
  # Under the default policy, a pod that bad settings keep from starting would block the upgrade that fixes them.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "sz-mcp.selector" . | nindent 6 }}
  template:
    {{- include "sz-mcp.pod" . | nindent 4 }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.persistence.size }}}
{{- end }}
