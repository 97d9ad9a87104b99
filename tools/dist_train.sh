#!/usr/bin/env bash
# Usage: dist_train.sh CONFIG PROCESSES [train's options]
set -euo pipefail
exec bash "$(dirname "$0")/launch.sh" "${2:?usage: $0 CONFIG PROCESSES [options]}" train "$1" "${@:3}"
