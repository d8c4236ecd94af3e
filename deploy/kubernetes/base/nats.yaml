# The region's JetStream cluster, which holds the logs: a server in each of three zones.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats
  replicas: 3
  # No server is healthy until two run.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: nats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # Binding, since two servers in one zone would lose their majority with it.
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          minDomains: 3
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app.kubernetes.io/name: nats}
      initContainers:
        - name: settings
          image: waypost
          args: [region, config, --data=/data, "--peer-listen=0.0.0.0:7422", --output=/data/waypost.conf]
          envFrom:
            - configMapRef: {name: region}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: regions, mountPath: /etc/waypost, readOnly: true}
            - {name: data, mountPath: /data}
      containers:
        - name: nats
          image: nats:2.15-alpine
          command: [nats-server, --config, /etc/nats/nats.conf]
          envFrom:
            - configMapRef: {name: region}
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: waypost, key: nats-route-password}
            # NATS parses these values, and without the inner quotes could take one for a number.
            - {name: SERVER_NAME, value: '"$(WAYPOST_REGION)-$(POD)"'}
            - {name: CLUSTER_NAME, value: '"$(WAYPOST_REGION)"'}
            - {name: ROUTE_PASSWORD, value: '"$(PASSWORD)"'}
            - name: ROUTES
              value: >-
                ["nats://route:$(PASSWORD)@nats-0.nats:6222",
                "nats://route:$(PASSWORD)@nats-1.nats:6222",
                "nats://route:$(PASSWORD)@nats-2.nats:6222"]
          ports:
            - {name: clients, containerPort: 4222}
            - {name: routes, containerPort: 6222}
            - {name: peers, containerPort: 7422}
            - {name: monitor, containerPort: 8222}
          # Only this one waits for every log to be current, so a rollout takes one server at a time.
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            periodSeconds: 30
            timeoutSeconds: 5
          # It hands its leaderships over before it goes.
          lifecycle:
            preStop:
              exec: {command: [nats-server, --signal, ldm=1]}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: nats}
        - name: regions
          secret:
            secretName: waypost
            defaultMode: 0440
            items: [{key: regions.toml, path: regions.toml}]
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # Each server holds every region's logs: see docs/operators/capacity.md.
          requests: {storage: 100Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: nats}
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  clusterIP: None
  # The servers must find each other in order to become ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: nats}
  ports:
    - {name: clients, port: 4222}
    - {name: routes, port: 6222}
---
# Where other regions connect, with mutual TLS. This region's host in the regions file must lead here.
apiVersion: v1
kind: Service
metadata:
  name: peers
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: nats}
  ports:
    - {name: peers, port: 7422}
