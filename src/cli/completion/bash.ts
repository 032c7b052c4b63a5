import type { CommandGrammar, FlagGrammar } from "./grammar.js";

function commandCase({ name, flags, operands }: CommandGrammar): string {
  const all = flags.map((flag) => `--${flag.name}`).join(" ");
  const values = flags.flatMap(({ name, spellings, takes }: FlagGrammar) =>
    takes
      ? spellings.map((typed) => `${typed}=${takes === "names" ? `names/${name}` : takes}`)
      : [],
  );
  const rest = typeof operands === "string" ? operands : `words/${operands.join("/")}`;
  return `    ${name}) flags="${all}"\n      values=" ${values.join(" ")} " operands=${rest} ;;`;
}

/** Needs bash 4, but not the bash-completion package. */
export const bashScript = (commands: readonly CommandGrammar[]): string => `\
# Completion of pmukit for bash. Load it with: source <(pmukit completion bash)

# Offers those of its arguments that go on from $cur, each after $lead.
_pmukit_offer() {
  # Bash replaces only what follows the last : or = of a word.
  local word settled=$lead$cur
  settled=\${settled%"\${settled##*[:=]}"}
  for word; do
    [[ \${word,,} == "\${cur,,}"* ]] && word=$lead$word && COMPREPLY+=("\${word:\${#settled}}")
  done
  return 0
}

_pmukit_complete() {
  local found
  case $1 in
    words/*) IFS=/ read -ra found <<<"\${1#*/}" ;;
    names/*)
      lead+=\${cur%"\${cur##*[,{]}"} cur=\${cur##*[,{]}
      mapfile -t found < <("$program" completion values "\${1#*/}" 2>/dev/null) ;;
    files) compopt -o default 2>/dev/null ;;
    folders) compopt -o dirnames 2>/dev/null ;;
    command) compopt -o default 2>/dev/null; mapfile -t found < <(compgen -c -- "$cur") ;;
  esac
  _pmukit_offer "\${found[@]}"
}

_pmukit() {
  local line=\${COMP_LINE:0:COMP_POINT} program=\${1/#\\~/$HOME} words word
  local cur lead= flags= values= operands= wanted= dashes=
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  cur=\${words[-1]}
  COMPREPLY=()
  if ((\${#words[@]} == 2)); then
    _pmukit_offer ${commands.map(({ name }) => name).join(" ")} --help --version
    return
  fi
  case \${words[1]} in
${commands.map(commandCase).join("\n")}
  esac
  for word in "\${words[@]:2:\${#words[@]}-3}"; do
    if [[ $wanted ]]; then wanted=
    elif [[ $word == -- ]]; then dashes=1
    elif [[ ! $dashes && $values == *" $word="* ]]; then wanted=$word
    elif [[ $word != -* && $operands != files ]]; then
      [[ $operands == command ]] && dashes=1
      operands=files
    fi
  done
  if [[ ! $wanted$dashes && $cur == --*=* ]]; then
    wanted=\${cur%%=*} lead=\${cur%%=*}= cur=\${cur#*=}
  fi
  if [[ $wanted ]]; then
    word=\${values#*" $wanted="}
    _pmukit_complete "\${word%% *}"
  elif [[ ! $dashes && $cur == -* ]]; then _pmukit_offer $flags --help
  else _pmukit_complete "$operands"
  fi
}

complete -F _pmukit pmukit
`;
