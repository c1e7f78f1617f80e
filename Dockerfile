# The release image. Build it in a clean clone: Go takes Sluice's version from .git, and a worker of another version is refused.
ARG GO_IMAGE=golang:1.26
ARG BASE_IMAGE=debian:12-slim

FROM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -gcflags=all=-dwarf=false -ldflags='-s -w' -o /sluice ./cmd/sluice

FROM $BASE_IMAGE
# A mounted clone belongs to another user, which git would refuse. As Argo CD's plugin it runs as 999, whom ssh must be able to look up.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git git-lfs openssh-client \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 65532 sluice \
 && useradd --uid 65532 --gid 65532 --create-home --no-log-init sluice \
 && useradd --uid 999 --non-unique --gid 65532 --home-dir /tmp --no-log-init argocd \
 && git config --system safe.directory /work
COPY --from=build /sluice /usr/local/bin/sluice
COPY deploy/argocd-plugin/plugin.yaml /home/argocd/cmp-server/config/plugin.yaml
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["sluice"]
