# The lab replaces the two build stages with a folder, so all that the images need must be under /rootfs and /sandbox.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked && config/image/rootfs.sh target/release/kafkatest /rootfs

FROM build AS sandbox-build
RUN apt-get update && apt-get install -y --no-install-recommends default-jre-headless maven
# With spaces between them.
ARG KAFKA_VERSIONS=4.4.0
RUN config/image/sandbox.sh target/release/kafkatest /sandbox $KAFKA_VERSIONS

FROM scratch AS plain
COPY --from=build /rootfs /
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/kafkatest"]

# The runner's image for a test with cluster.sandbox.
FROM plain AS sandbox
COPY --from=sandbox-build /sandbox /
ENV JAVA_HOME=/opt/java

# The last stage is the default target.
FROM plain
