apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: waypost
resources: [../../base]

configMapGenerator:
  - name: region
    behavior: merge
    literals: [WAYPOST_REGION=eu]

# Prometheus takes its label "region" from this.
labels:
  - pairs: {region: eu}
    includeTemplates: true
