apiVersion: v1
kind: Service
metadata:
  {{- include "sz-mcp.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "sz-mcp.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
# Apart, so that a load balancer for the gateway does not publish its metrics.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sz-mcp.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "sz-mcp.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "sz-mcp.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
