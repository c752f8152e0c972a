{{- define "sz-mcp.pod" -}}
{{- $database := .Values.database -}}
metadata:
  labels:
    {{- toYaml (merge (include "sz-mcp.labels" . | fromYaml) .Values.podLabels) | nindent 4 }}
  annotations:
    {{- /* Settings are read once, so a change must restart the pod. */}}
    {{- toYaml (merge (dict "checksum/settings" (include "sz-mcp.settings" . | sha256sum)) .Values.podAnnotations) | nindent 4 }}
spec:
  automountServiceAccountToken: false
  # A Service named szmcp would add SZMCP_* variables, and the gateway refuses those that it does not know.
  enableServiceLinks: false
  terminationGracePeriodSeconds: {{ include "sz-mcp.graceSeconds" . }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  {{- with .Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  containers:
    - name: gateway
      image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args: [serve, --config, /etc/sz-mcp/settings/sz-mcp.toml{{ with .Values.resetLink }}, --reset-link, {{ quote . }}{{ end }}]
      terminationMessagePolicy: FallbackToLogsOnError
      env:
        {{- if $database.urlSecret }}
        - name: SZMCP_DATABASE_URL
          valueFrom:
            secretKeyRef: {name: {{ quote $database.urlSecret }}, key: {{ quote $database.urlKey }}}
        {{- end }}
        {{- with .Values.masterKey.previousSecret }}
        - name: SZMCP_PREVIOUS_MASTER_KEY
          valueFrom:
            secretKeyRef: {name: {{ quote . }}, key: master-key}
        {{- end }}
        {{- with .Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      ports:
        - {name: http, containerPort: 8080}
        - {name: metrics, containerPort: 9464}
      # The gateway listens only once it has migrated its store, or read its log back after a kill.
      startupProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 2
        failureThreshold: {{ div .Values.startupSeconds 2 }}
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        periodSeconds: 5
        timeoutSeconds: 3
        failureThreshold: 2
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 6
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: settings, mountPath: /etc/sz-mcp/settings, readOnly: true}
        - {name: secrets, mountPath: /etc/sz-mcp/secrets, readOnly: true}
        {{- if not $database.urlSecret }}
        - {name: data, mountPath: /data}
        {{- end }}
  volumes:
    - name: settings
      configMap: {name: {{ include "sz-mcp.name" . }}}
    - name: secrets
      projected:
        defaultMode: 288 # 0440
        sources:
          - secret:
              name: {{ include "sz-mcp.masterKeySecret" . | quote }}
              items: [{key: master-key, path: master-key}]
          {{- if and $database.urlSecret $database.caSecret }}
          - secret:
              name: {{ quote $database.caSecret }}
              items: [{key: {{ quote $database.caKey }}, path: database-ca.crt}]
          {{- end }}
  {{- if $database.urlSecret }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "sz-mcp.selector" . | nindent 10 }}
  {{- end }}
  {{- range $key := list "nodeSelector" "tolerations" "affinity" }}
  {{- with get $.Values $key }}
  {{ $key }}:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
{{- end }}
