# From the top of the checkout: docker build -f deploy/Dockerfile -t sz-mcp .

FROM rust:1.95-bookworm AS build
WORKDIR /build
COPY . .
RUN cargo build --release --locked && deploy/image-root.sh target/release/sz-mcp /image

FROM scratch
COPY --from=build /image/root /
COPY --from=build --chown=65532:65532 /image/data /data
USER 65532:65532
# So that the default data folder is on the volume, and a settings file can still name another.
WORKDIR /data
# The gateway then starts only with tls, a public_url that is https or on loopback, or allow_cleartext.
ENV SZMCP_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/usr/bin/sz-mcp"]
CMD ["serve"]
