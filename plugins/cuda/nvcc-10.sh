#!/bin/sh
# Starts nvcc 10.2 without the flag that CMake adds and JetPack's build of it rejects, and
# without the compiler hint that it does not know.
nvcc=$1
shift
for word do
    shift
    case $word in
        -forward-unknown-to-host-compiler | --forward-unknown-to-host-compiler) ;;
        *) set -- "$@" "$word" ;;
    esac
done
exec "$nvcc" '-D__builtin_assume(x)=' "$@"
