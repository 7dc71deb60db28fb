{{- if .Values.trial.enabled }}
{{- $name := printf "%s-redis" (include "nextreel.name" .) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "nextreel.selector" . | nindent 4 }}
    app.kubernetes.io/component: redis
  ports:
    - { name: redis, port: 6379, targetPort: redis }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels:
    {{- include "nextreel.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}
  selector:
    matchLabels:
      {{- include "nextreel.selector" . | nindent 6 }}
      app.kubernetes.io/component: redis
  template:
    metadata:
      labels:
        {{- include "nextreel.selector" . | nindent 8 }}
        app.kubernetes.io/component: redis
    spec:
      {{- include "nextreel.podSecurity" 999 | nindent 6 }}
      containers:
        - name: redis
          image: {{ .Values.trial.redisImage | quote }}
          command: [redis-server]
          args:
            - --bind
            - 0.0.0.0
            - --port
            - "6379"
            - --protected-mode
            - "no"
            - --dir
            - /data
            - --appendonly
            - "yes"
            - --maxmemory
            - 1gb
            - --maxmemory-policy
            - noeviction
          {{- include "nextreel.containerSecurity" . | nindent 10 }}
          ports:
            - { name: redis, containerPort: 6379 }
          readinessProbe:
            exec: { command: [redis-cli, -e, -p, "6379", ping] }
            periodSeconds: 2
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 2Gi }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: {{ .Values.trial.size | quote }} }
{{- end }}
