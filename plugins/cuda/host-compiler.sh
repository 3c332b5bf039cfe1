#!/bin/sh
# nvcc takes its host compiler as one program, with no room for the flags that select our sysroot.
exec @COMMAND@ "$@"
