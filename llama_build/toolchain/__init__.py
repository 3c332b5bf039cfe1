"""Toolchains and SDKs: what compiles a plan, and with how many jobs."""
