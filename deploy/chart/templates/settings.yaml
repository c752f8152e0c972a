apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sz-mcp.metadata" . | nindent 2 }}
data:
  sz-mcp.toml: |
    {{- include "sz-mcp.settings" . | trim | nindent 4 }}
