# yaml-language-server: $schema=docs/llama-build.schema.json
format: 1

# What `llama-build release` builds and publishes. See docs/reference/releases.md.
release:
  platforms: [linux-x86_64, linux-aarch64, windows-x86_64, macos-arm64, macos-x86_64]
  backends:
    cpu:
    metal:
    vulkan:
    cuda13:
      platforms: [linux-x86_64, windows-x86_64]
    jetpack6:
      images: []
  tools: true
  images:
    kinds: [light, server, llama-server, full]
  index:
    branch: gh-pages
    github-releases: true
