name: Advisories

# Daily, because an advisory appears without a commit.
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: micromamba create --yes --quiet --prefix "$RUNNER_TEMP/deny" --channel conda-forge cargo-deny=0.19
      - run: '"$RUNNER_TEMP/deny/bin/cargo-deny" --workspace --locked check advisories'
