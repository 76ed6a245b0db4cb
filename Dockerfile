# The lab replaces this stage with a folder, so all that the image needs must be under /rootfs.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked && config/image/rootfs.sh target/release/kafkatest /rootfs

FROM scratch
COPY --from=build /rootfs /
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/kafkatest"]
