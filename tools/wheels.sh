#!/usr/bin/env bash
# Fails unless every locked dependency has a wheel for each supported Python and platform.
# usage: tools/wheels.sh BIN, the folder of a virtual environment's programs
set -euo pipefail
bin=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The index is asked once, for the files of the locked versions. Those must also satisfy pyproject.toml, which pipx reads.
"$bin/uv" pip compile -q --python "$bin/python" --universal --python-version 3.11 --only-binary :all: \
  pyproject.toml requirements.lock requirements-dev.lock -o "$scratch/pylock.toml"

for platform in x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin; do
  for python in 3.11 3.12 3.13 3.14; do
    if ! "$bin/uv" pip install -q --python "$bin/python" --dry-run --offline --only-binary :all: --preview-features pylock \
      --python-platform $platform --python-version $python --target "$scratch/target" -r "$scratch/pylock.toml"; then
      echo "A dependency has no wheel for Python $python on $platform" >&2
      exit 1
    fi
  done
done
