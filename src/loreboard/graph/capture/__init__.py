"""Turns captured text into nodes. docs/capture.md explains the steps."""
