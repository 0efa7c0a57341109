# shellcheck shell=bash
# Bash completion for profrt. Commands and options come from --help, so they are never out of date.

_profrt() {
  local program=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]-}
  local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} choices i
  # Bash splits --format=folded into three words.
  if [[ $word == = ]]; then word=; fi
  if [[ $option == = ]]; then option=${COMP_WORDS[COMP_CWORD - 2]}; fi
  COMPREPLY=()

  for ((i = 2; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    if [[ $command == record ]] && ((i + 1 == COMP_CWORD)); then
      mapfile -t COMPREPLY < <(compgen -c -- "$word")
    fi
    return 0
  done

  if ((COMP_CWORD == 1)) || [[ $command == help && $COMP_CWORD == 2 ]]; then
    choices=$("$program" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\).*/\1/p')
    if [[ $word == -* ]]; then choices="--help --version"; fi
  else
    case $option in
      --format) choices="pprof folded speedscope firefox" ;;
      --group) choices="role process thread none" ;;
      --mode) choices="cpu wall faults" ;;
      --sort) choices="self total" ;;
      --debug-dir | --state | --sysroot)
        mapfile -t COMPREPLY < <(compgen -d -- "$word")
        return 0
        ;;
      *)
        # With no reply, bash completes file names.
        [[ $word == -* ]] || return 0
        choices=$("$program" "$command" --help 2>/dev/null |
          sed -n 's/^  \(-[^ ]*\).*/\1/p' | tr , '\n')
        ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -o filenames -F _profrt profrt
