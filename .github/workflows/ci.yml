name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    # The outside suites are Debian 12's packages, and the image has the oldest Rust that we support.
    container: rust:1.95-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update -qq && apt-get install -qq -y --no-install-recommends python3-pip python3-venv
      - run: .ci/run
