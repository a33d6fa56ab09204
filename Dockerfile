FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/toolrack ./cmd/toolrack \
    && mkdir -p /out/state/project /out/state/data /out/cache

# It has certificates, time zones and the C libraries that Deno needs, and no shell that a tool could be granted.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/toolrack /usr/local/bin/toolrack
COPY --from=build --chown=65532:65532 /out/state /srv/toolrack
# The cache lies outside the volume, which would hide a newer image's behind an older one.
COPY --from=build --chown=65532:65532 /out/cache /var/cache/toolrack
USER 65532:65532
WORKDIR /srv/toolrack/project
ENV TOOLRACK_ADDR=:7070 \
    TOOLRACK_DB=/srv/toolrack/data/toolrack.db \
    TOOLRACK_CACHE=/var/cache/toolrack \
    TOOLRACK_LOG_FORMAT=json
# This runs on the target platform, since Deno differs between platforms.
RUN ["toolrack", "fetch"]
EXPOSE 7070
ENTRYPOINT ["toolrack"]
CMD ["serve"]
