# shellcheck shell=bash
# Source this (. ./path.sh) to put smallvox's Python, steps/ and utils/ on PATH.
# The first time, it sets up the environment.
smallvox_recipe=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")" && pwd)
smallvox_root=$(cd -P -- "$smallvox_recipe/utils/.." && pwd) # in egs/, utils is a link
"$smallvox_root/utils/setup_env.sh" || return
export PATH="$smallvox_root/.venv/bin:$smallvox_recipe/steps:$smallvox_recipe/utils:$PATH"
unset smallvox_recipe smallvox_root
