#!/usr/bin/env bash
# Usage: dist_test.sh CONFIG CHECKPOINT PROCESSES [test's options]
set -euo pipefail
exec bash "$(dirname "$0")/launch.sh" "${3:?usage: $0 CONFIG CHECKPOINT PROCESSES [options]}" \
    test "$1" "$2" "${@:4}"
