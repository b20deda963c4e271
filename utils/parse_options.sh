# shellcheck shell=bash
# Sourced by a recipe, after its block of options:
#
#   # Options:
#   name=default   # what it means
#
# The block ends at a blank line. Each variable in it becomes --name VALUE or --name=VALUE, and one
# whose default is false becomes a flag. One that is () may be repeated.
# --help prints the script's first comment and this block.
# Values are only ever assigned, never evaluated.

die() {
  printf '%s: error: %s\n' "${0##*/}" "$*" >&2
  exit 2
}

option_lines() {
  sed -n '/^# Options:/,/^$/p' "$0" | grep '^[a-z_]*='
}

print_help() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  printf '\nOptions:\n'
  local line name default
  while IFS= read -r line; do
    name=${line%%=*}
    default=${!name-}
    [ "$default" != false ] || default=
    printf '  --%-13s %s%s\n' "${name//_/-}" "${line#*# }" "${default:+ (default: $default)}"
  done < <(option_lines)
}

nearest_option() {
  python3 -c 'import difflib, sys
print(*(f"did you mean --{name}? " for name in difflib.get_close_matches(sys.argv[1], sys.argv[2:], 1)), end="")' \
    "$1" "${option_names[@]//_/-}"
}

option_names=()
while IFS= read -r option; do option_names+=("${option%%=*}"); done < <(option_lines)

while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) print_help && exit 0 ;;
    --?*) ;;
    *) die "unexpected argument $1; every option starts with -- (see --help)" ;;
  esac
  option=${1%%=*}
  variable=${option#--}
  variable=${variable//-/_}
  [[ $variable =~ ^[a-z_]+$ && " ${option_names[*]} " == *" $variable "* ]] ||
    die "unknown option $option; $(nearest_option "${option#--}")(see --help)"
  if option_lines | grep "^$variable=false " >/dev/null; then
    value=true
    if [[ $1 == *=* ]]; then value=${1#*=}; elif [[ ${2-} == true || ${2-} == false ]]; then value=$2 && shift; fi
    [[ $value == true || $value == false ]] || die "$option takes true or false, or no value"
  elif [[ $1 == *=* ]]; then
    value=${1#*=}
  else
    [[ ${2---} != --* ]] || die "$option needs a value (see --help)"
    value=$2
    shift
  fi
  [ -n "$value" ] || die "$option needs a value (see --help)"
  # Bash evaluates what it does arithmetic on, so these must be plain numbers before it sees them.
  case $variable in
    stage | stop_stage) [[ $value =~ ^(0|[1-9][0-9]?[0-9]?)$ ]] || die "$option takes a stage's number, not $value" ;;
    nj) [[ $value =~ ^[1-9][0-9]{0,4}$ ]] || die "$option takes a whole number from 1, not $value" ;;
  esac
  if option_lines | grep "^$variable=() " >/dev/null; then
    eval "$variable"'+=("$value")' # only the checked name is evaluated
  else
    printf -v "$variable" %s "$value"
  fi
  shift
done
