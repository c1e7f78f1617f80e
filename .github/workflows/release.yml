name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

env:
  # The image's name without a tag, as REGISTRY/OWNER/NAME.
  IMAGE: ${{ vars.IMAGE }}

jobs:
  archives:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          # Another workflow could have written the cache.
          cache: false
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2
          args: release --clean --parallelism 2
        env:
          GITHUB_TOKEN: ${{ github.token }}

  # Each processor builds its own image, since compiling under emulation is too slow.
  image:
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Build
        run: |
          docker build --tag sluice .
          # A worker of another version than the archives' would be refused.
          docker run --rm sluice version | tr ' ' '\n' | grep -Fx "$GITHUB_REF_NAME"
      - name: Push
        env:
          ARCH: ${{ matrix.arch }}
          LOGIN: ${{ vars.IMAGE_USER || github.actor }}
          PASSWORD: ${{ secrets.IMAGE_PASSWORD || github.token }}
        run: |
          : "${IMAGE:?is not set. Set that variable of the repository to REGISTRY/OWNER/NAME.}"
          echo "$PASSWORD" | docker login --username "$LOGIN" --password-stdin "${IMAGE%%/*}"
          docker tag sluice "$IMAGE:$GITHUB_REF_NAME-$ARCH"
          docker push "$IMAGE:$GITHUB_REF_NAME-$ARCH"

  image-index:
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      packages: write
    steps:
      - name: Give both images one tag
        env:
          LOGIN: ${{ vars.IMAGE_USER || github.actor }}
          PASSWORD: ${{ secrets.IMAGE_PASSWORD || github.token }}
        run: |
          echo "$PASSWORD" | docker login --username "$LOGIN" --password-stdin "${IMAGE%%/*}"
          tag=$IMAGE:$GITHUB_REF_NAME
          docker buildx imagetools create --tag "$tag" "$tag-amd64" "$tag-arm64"
