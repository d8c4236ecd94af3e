# One region. Cassandra, two ClickHouses, the ingress and the Secret "waypost" are yours: see docs/operators/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: waypost

resources:
  - namespace.yaml
  - nats.yaml
  - edge.yaml
  - api.yaml
  - views.yaml
  - notifier.yaml
  - network.yaml

patches:
  - path: pod.yaml
    target: {kind: Deployment}

images:
  # Where you pushed the image that deploy/Dockerfile builds.
  - {name: waypost, newName: waypost, newTag: set-me}

configMapGenerator:
  - name: settings
    literals:
      - WAYPOST_BASE_URL=https://s.example
      # Narrow this to your ingress's addresses.
      - WAYPOST_TRUSTED_PROXIES=private
      - WAYPOST_NATS=nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222
      - WAYPOST_NATS_REPLICAS=3
  # Apart from the settings, so that changing those does not restart NATS. Each overlay adds the name.
  - name: region
    literals:
      - WAYPOST_REGIONS=/etc/waypost/regions.toml
  - name: nats
    files: [nats.conf]
