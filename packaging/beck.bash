# shellcheck shell=bash
# Completion for bash. Commands and options come from beck's help, and all else is a file name.
_beck() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$1" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p')"
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -nE 's/^  .{4}(--[a-z-]+).*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _beck beck
