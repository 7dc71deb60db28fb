{{- $name := include "nextreel.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
---
{{- /* More people can read a ConfigMap than a Secret. */}}
{{- $secret := `(\w+_password|api_key|(admin|read|write|token|editor)_keys)\s*=|\w+_url\s*=.*(://[^/\n]*:[^/\n]*@|password=)` }}
{{- with regexFind (printf `(?m)^\s*(%s)` $secret) .Values.settings | regexFind `\w+` }}
{{- fail (printf "settings holds a secret in %s. Put it in a Secret, and name that in secretSettings, apiKeySecret or redis.urlSecret" .) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
data:
  settings.toml: {{ toJson .Values.settings }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "nextreel.selector" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
{{- if not .Values.apiKeySecret.name }}
{{- $key := .Values.apiKeySecret.key }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace $name | dig "data" $key "" }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
data:
  {{ $key | quote }}: {{ $kept | default (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
{{- if not (or .Values.storage.url .Values.storage.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
  annotations:
    # Kafka keeps only days of plays, so the snapshots and backups here cannot be made again.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ ternary "ReadWriteOnce" "ReadWriteMany" .Values.trial.enabled }}]
  {{- with .Values.storage.className }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests: { storage: {{ .Values.storage.size | quote }} }
{{- end }}
