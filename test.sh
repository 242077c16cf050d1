#!/usr/bin/env bash
# Install the project into .venv and run its tests. Arguments go to pytest.
set -euo pipefail
cd -- "$(dirname -- "$0")"
"${PYTHON:-python3}" -m venv .venv
.venv/bin/pip install --quiet --editable ".[dev]"
.venv/bin/pytest "$@"
