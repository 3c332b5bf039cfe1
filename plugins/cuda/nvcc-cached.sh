#!/bin/sh
# Drops the nvcc that CMake names, for nvcc-steps under the compiler cache.
shift
exec @COMMAND@ "$@"
