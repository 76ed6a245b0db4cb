apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kafkatest.yaml

# Set your image here. An overlay's `images` would come too late for the replacement below.
images:
  - name: kafkatest
    newName: kafkatest
    newTag: 0.1.0

# Runners use the operator's image.
replacements:
  - source:
      kind: Deployment
      fieldPath: spec.template.spec.containers.[name=operator].image
    targets:
      - select: {kind: Deployment}
        fieldPaths: ["spec.template.spec.containers.[name=operator].args.1"]
        options: {delimiter: "=", index: 1}
