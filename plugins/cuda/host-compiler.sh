#!/bin/sh
# nvcc takes its host compiler as one program, with no room for the flags that select our sysroot.
: @COMMAND@ # These set it apart from another compiler in a cache's keys.
. "$0.command"
