name: Release

on:
  push:
    tags: ["v*"]

# The job that runs the project's code can neither sign nor publish, and those that can run none of it.
permissions: {}

jobs:
  checks:
    uses: ./.github/workflows/ci.yml
    permissions:
      contents: read

  # With no cache, so that no other run can put anything into a release.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --release --locked
      - name: The tag names this version
        run: test "$(target/release/arbitraitor --version)" = "arbitraitor ${GITHUB_REF_NAME#v}"
      - run: .ci/ship/packages target/release dist
        env:
          MAINTAINER: ${{ vars.MAINTAINER }}
      # The runner restricts user namespaces, so these also try the AppArmor profile.
      - name: Try the .deb
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends lintian ./dist/*.deb
          lintian --fail-on error dist/*.deb
          .ci/ship/smoke /usr/bin/arbitraitor
      - name: Try the tarball
        run: |
          sudo tar -xzf dist/*.tar.gz -C /usr/local --strip-components=1 --no-overwrite-dir
          .ci/ship/smoke /usr/local/bin/arbitraitor
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: packages
          path: dist
          if-no-files-found: error

  attest:
    needs: [checks, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      attestations: write # to store them
      id-token: write # for a signing certificate
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: packages
          path: dist
      - id: sbom
        run: echo "path=dist/arbitraitor-${GITHUB_REF_NAME#v}.cdx.json" >>"$GITHUB_OUTPUT"
      - name: Build provenance
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: dist/*
      - name: SBOM
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: |
            dist/*.tar.gz
            dist/*.deb
          sbom-path: ${{ steps.sbom.outputs.path }}

  draft:
    needs: attest
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # to make the release
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: packages
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
