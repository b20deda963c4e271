# shellcheck shell=bash disable=SC2154  # the recipe's options set stage, stop_stage and work_dir
# Sourced by a recipe: what runs its numbered stages.

# True if stage $1 is to run; prints its title, $2.
begin_stage() {
  [ "$stage" -le "$1" ] && [ "$stop_stage" -ge "$1" ] && printf '\n== Stage %s: %s\n' "$1" "$2"
}

# One run at a time in a work directory. The lock goes when the last process of the run does.
lock_work_dir() {
  [ "$stage" -le "$stop_stage" ] || die "--stage $stage is past the last stage to run, $stop_stage"
  mkdir -p -- "$work_dir/exp"
  exec 9>"$work_dir/exp/.run.lock"
  python3 -S -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX | fcntl.LOCK_NB)' 2>/dev/null ||
    die "another run is using $work_dir; let it end, or choose another --work-dir"
}
