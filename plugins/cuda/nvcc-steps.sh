#!/bin/sh
# Stands for nvcc before sccache, which asks for nvcc's steps with --dryrun and hashes each one.
# Two of their flags hold the source's absolute path, so they are cut down to its name.
case " $* " in
    *" --dryrun "*) ;;
    *) exec @COMMAND@ "$@" ;;
esac
steps=$(@COMMAND@ "$@" 2>&1)
status=$?
printf '%s\n' "$steps" | sed 's|\(--orig_src_[a-z]*_name "\)[^"]*/|\1|g' >&2
exit $status
