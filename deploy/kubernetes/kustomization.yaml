# Edit router.toml and the image's name, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, disruption-budget.yaml, service.yaml]
labels:
  - pairs: {app.kubernetes.io/name: streambandit}
    includeSelectors: true
# The map's name holds a hash of the file, so a change of settings rolls the workers.
configMapGenerator:
  - name: streambandit
    files: [router.toml]
images:
  - {name: streambandit, newTag: 0.1.0}
