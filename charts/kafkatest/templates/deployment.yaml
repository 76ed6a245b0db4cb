apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "kafkatest.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kafkatest.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "kafkatest.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kafkatest.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "kafkatest.serviceAccount" . }}
      enableServiceLinks: false
      # No runAsUser: the image has one, and OpenShift assigns its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "kafkatest.selector" . | nindent 14 }}
      containers:
        - name: operator
          image: {{ include "kafkatest.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            {{- /* config/install/kustomization.yaml finds this argument by its position. */}}
            - {{ print "--runner-image=" (include "kafkatest.image" .) | quote }}
            - --runner-image-pull-policy={{ .Values.image.pullPolicy }}
            {{- range .Values.image.pullSecrets }}
            - {{ print "--runner-image-pull-secret=" . | quote }}
            {{- end }}
            {{- /* YAML reads a bare `off` as false. */}}
            - --reaper-interval={{ .Values.reaper.interval | default "off" }}
            - --reaper-start-timeout={{ .Values.reaper.startTimeout }}
            - --reaper-silence-timeout={{ .Values.reaper.silenceTimeout }}
            - --reaper-kafka-timeout={{ .Values.reaper.kafkaTimeout }}
            - --scheduler-interval={{ .Values.scheduler.interval | default "off" }}
            - --runs-per-cluster={{ .Values.runsPerCluster }}
            - --lease={{ include "kafkatest.name" . }}
            {{- range .Values.watchNamespaces }}
            - --namespace={{ . }}
            {{- end }}
            - "--listen=[::]:8080"
            - --log-format={{ .Values.log.format }}
            {{- range .Values.allowedServiceAccounts }}
            - {{ print "--allowed-service-account=" . | quote }}
            {{- end }}
            {{- range .Values.allowedSecrets }}
            - {{ print "--allowed-secret=" . | quote }}
            {{- end }}
            {{- range .Values.disruptions }}
            - {{ print "--allow-disruption=" (toJson . | replace "$" "\\u0024") | quote }}
            {{- end }}
            {{- with .Values.sandbox }}
            {{- range $version, $image := .images }}
            - {{ print "--sandbox-image=" $version "=" $image | quote }}
            {{- end }}
            - --sandbox-disk-limit={{ .diskLimit }}
            {{- end }}
          env:
            - name: RUST_LOG
              value: {{ .Values.log.level | quote }}
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
