{{- if not .Values.database.urlSecret }}
{{- $least := int .Values.autoscaling.minReplicas }}
{{- $most := int .Values.autoscaling.maxReplicas }}
{{- /* `helm upgrade --reuse-values` carries these over from a chart whose defaults they were. */}}
{{- $inherited := and (eq $least 2) (eq $most 10) }}
{{- if gt (max (int .Values.replicas) (ternary 1 (max $least $most) $inherited)) 1 }}
{{- fail "sled can be opened by one replica only. For more, use PostgreSQL: set database.urlSecret" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "sz-mcp.metadata" . | nindent 2 }}
spec:
  serviceName: {{ include "sz-mcp.name" . }}
  replicas: {{ kindIs "invalid" .Values.replicas | ternary 1 .Values.replicas }}
  # Under the default policy, a pod that bad settings keep from starting would block the upgrade that mends them.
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
