# Releases what llama-build.yaml lists. Other repositories can call it; see docs/releases.md.
name: Release

on:
  push:
    branches: [main]
  workflow_dispatch:
  workflow_call:
    inputs:
      install:
        description: The pip requirements for llama-build and any plugins
        type: string
        required: true
      config:
        description: The configuration file
        type: string
        default: llama-build.yaml
      allow-partial:
        description: Publish the rest if a backend fails
        type: boolean
        default: false
    secrets:
      REGISTRY_USER:
        description: Not needed for GitHub's own registry
      REGISTRY_PASSWORD:
        description: Not needed for GitHub's own registry

permissions: {}

concurrency: llama-build-release-${{ github.ref }}

defaults:
  run:
    shell: bash

env:
  INSTALL: ${{ inputs.install || '.' }}
  REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}
  LLAMA_BUILD_CONFIG: ${{ inputs.config }}
  LLAMA_BUILD_CACHE: ~/llama-build-cache

jobs:
  plan:
    runs-on: ubuntu-24.04
    permissions: &read
      contents: read
    outputs:
      matrix: ${{ steps.matrix.outputs.json }}
    steps:
      - &checkout
        uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6
        with:
          fetch-depth: 0 # The build number counts the commits.
          persist-credentials: false
      - &python
        uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version: "3.13"
      - &install
        run: xargs pip install cibuildwheel cmake ninja <<< "$INSTALL"
      - id: matrix
        run: |
          json=$(llama-build matrix --json --repository "$REPOSITORY" | tr -d '\n')
          echo "json=$json" >> "$GITHUB_OUTPUT"

  cores:
    needs: plan
    name: ${{ matrix.job }}
    runs-on: ${{ matrix.runner }}
    permissions: *read
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.matrix).cores }}
    steps: &build
      - *checkout
      - *python
      - *install
      - if: runner.arch == 'X64' && matrix.platform == 'linux-aarch64'
        run: &qemu sudo apt-get update && sudo apt-get install -y qemu-user-static
      - uses: actions/cache@0057852bfaa89a56745cba8c7296529d2fc39830 # v4.3.0
        with:
          path: ~/llama-build-cache
          key: release-${{ matrix.job }}-${{ github.sha }}
          restore-keys: release-${{ matrix.job }}-
      - &core
        if: matrix.core
        uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: wheels-${{ matrix.core }}
          path: ${{ fromJSON(needs.plan.outputs.matrix).folder }}
      - env:
          JOB: ${{ matrix.job }}
        run: |
          llama-build release --job "$JOB"
          llama-build cache prune --days 1
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with: &upload
          name: wheels-${{ matrix.job }}
          path: ${{ matrix.files }}
          overwrite: true

  backends:
    needs: [plan, cores]
    if: ${{ !cancelled() && needs.plan.result == 'success' && fromJSON(needs.plan.outputs.matrix).backends[0] }}
    name: ${{ matrix.job }}
    runs-on: ${{ matrix.runner }}
    permissions: *read
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.matrix).backends }}
    steps: *build

  devices:
    needs: [plan, cores, backends]
    if: ${{ !cancelled() && needs.plan.result == 'success' && fromJSON(needs.plan.outputs.matrix).devices[0] }}
    name: ${{ matrix.job }} on its device
    runs-on: ${{ matrix.device_runner }}
    permissions: *read
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.matrix).devices }}
    steps:
      - *checkout
      - *python
      - *install
      - *core
      - id: wheels
        uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: wheels-${{ matrix.job }}
          path: ${{ fromJSON(needs.plan.outputs.matrix).folder }}
      - env:
          WHEELS: ${{ matrix.wheels }}
        run: |
          shopt -s failglob
          # shellcheck disable=SC2086 # These are patterns, one on each line.
          IFS=$'\n' && llama-build verify --require-device $WHEELS
      # A failure must reach the report too, or the wheel could be published as partial.
      - if: ${{ !cancelled() && steps.wheels.outcome == 'success' }}
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with: *upload

  publish:
    needs: [plan, cores, backends, devices]
    if: ${{ !cancelled() && needs.plan.result == 'success' && (inputs.allow-partial || !contains(needs.*.result, 'failure')) }}
    runs-on: ubuntu-24.04
    environment: ${{ fromJSON(needs.plan.outputs.matrix).site && 'github-pages' || '' }}
    permissions:
      attestations: write # To attest the wheels,
      id-token: write # which needs the job's identity, as Pages does.
      contents: write # To upload wheels to a release, and to keep the index in its branch.
      packages: write # To push images.
      pages: write # To deploy the index.
    env:
      SITE: ${{ fromJSON(needs.plan.outputs.matrix).site }}
      REGISTRY: ${{ fromJSON(needs.plan.outputs.matrix).registry }}
      PARTIAL: ${{ inputs.allow-partial && '--allow-partial' || '' }}
    steps:
      - *checkout
      - *python
      - *install
      - run: *qemu
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          pattern: wheels-*
          merge-multiple: true
          path: ${{ fromJSON(needs.plan.outputs.matrix).folder }}
      - if: ${{ !github.event.repository.private }}
        uses: actions/attest-build-provenance@977bb373ede98d70efdf65b84cb5f73e068dcc2a # v3.0.0
        with:
          subject-path: ${{ fromJSON(needs.plan.outputs.matrix).folder }}/*.whl
      - if: env.REGISTRY
        env:
          NAME: ${{ secrets.REGISTRY_USER || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || (startsWith(env.REGISTRY, 'ghcr.') && github.token) || '' }}
        run: docker login --username "$NAME" --password-stdin "$REGISTRY" <<< "$PASSWORD"
      - env: &token
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          llama-build release --no-build --no-moving-tags --repository "$REPOSITORY" ${PARTIAL:+"$PARTIAL"}
      - if: env.SITE
        uses: actions/upload-pages-artifact@7b1f4a764d45c48632c6b24a0339c27f5614fb0b # v4
        with:
          path: ${{ env.SITE }}
      - if: env.SITE
        uses: actions/deploy-pages@d6db90164ac5ed86f2b6aed7e0febac5b3c0c03e # v4
      - if: env.REGISTRY
        env: *token
        run: llama-build release --no-build --repository "$REPOSITORY" ${PARTIAL:+"$PARTIAL"}
