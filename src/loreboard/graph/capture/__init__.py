"""Turns captured text into nodes. docs/guides/capture.md explains the steps."""
