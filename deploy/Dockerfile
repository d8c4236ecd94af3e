# From the repository's root:
#   docker build -f deploy/Dockerfile --build-arg VERSION="$(git describe --tags --always)" -t waypost .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS="$TARGETOS" GOARCH="$TARGETARCH" \
    go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/waypost ./cmd/waypost \
    && CGO_ENABLED=0 go run -trimpath ./deploy/notices /out/waypost >/out/THIRD-PARTY-NOTICES.txt \
    && mkdir /out/empty

# Time zones and the dashboard are in the binary.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/waypost /usr/local/bin/waypost
COPY --from=build /out/THIRD-PARTY-NOTICES.txt /usr/share/doc/waypost/
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/empty /data
# Imports wait here.
COPY --from=build --chown=65532:65532 /out/empty /tmp
USER 65532:65532
ENV PATH=/usr/local/bin \
    WAYPOST_DATA=/data \
    WAYPOST_LISTEN=:8080 \
    WAYPOST_API_LISTEN=:8081 \
    WAYPOST_OPS_LISTEN=:8082
VOLUME /data
EXPOSE 8080 8081 8082
ENTRYPOINT ["/usr/local/bin/waypost"]
CMD ["serve"]
