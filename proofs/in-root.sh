#!/bin/sh
# Usage: in-root.sh ROOT FOLDER... -- COMMAND...
# Runs COMMAND inside ROOT, with each FOLDER visible at its own path. Run it under `unshare -m`.
set -eu
root=$1
shift
while [ "$1" != -- ]; do
    mkdir -p "$root$1"
    mount --rbind "$1" "$root$1"
    shift
done
shift
exec chroot "$root" "$@"
