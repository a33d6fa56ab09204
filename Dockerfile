FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/toolrack ./cmd/toolrack \
    && mkdir -p /out/state/project /out/state/data
# Packages are the same on every platform, so the builder's own toolrack fetches them. What it compiles serves only that binary.
RUN CGO_ENABLED=0 TOOLRACK_CACHE=/out/state/cache go run -trimpath ./cmd/toolrack -C /out/state/project fetch \
    && rm -r /out/state/cache/compiled

# It has certificates and time zones, and no shell or other program that a tool could be granted.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/toolrack /usr/local/bin/toolrack
COPY --from=build --chown=65532:65532 /out/state /srv/toolrack
USER 65532:65532
WORKDIR /srv/toolrack/project
ENV TOOLRACK_ADDR=:7070 \
    TOOLRACK_DB=/srv/toolrack/data/toolrack.db \
    TOOLRACK_CACHE=/srv/toolrack/cache \
    TOOLRACK_LOG_FORMAT=json
EXPOSE 7070
ENTRYPOINT ["toolrack"]
CMD ["serve"]
