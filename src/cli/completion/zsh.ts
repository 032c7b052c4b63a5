import type { CommandGrammar, FlagGrammar } from "./grammar.js";

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** Brackets and colons divide the parts of what `_arguments` is given. */
const escaped = (text: string): string => text.replace(/[[\]:\\]/g, "\\$&");

function flagSpecs({
  name,
  spellings,
  takes,
  value = "",
  repeatable,
  help,
}: FlagGrammar): string[] {
  const actions = {
    names: `{_pmukit_names ${name}}`,
    files: "_files",
    folders: "_files -/",
    anything: " ",
  };
  const argument = takes ? `:${escaped(value)}:${actions[takes]}` : "";
  const times = repeatable ? "*" : `(${spellings.join(" ")})`;
  return spellings.map((typed) => {
    const joiner = takes ? (typed.startsWith("--") ? "=" : "+") : "";
    return `${times}${typed}${joiner}[${escaped(help)}]${argument}`;
  });
}

function operandSpecs({ operands }: CommandGrammar): string[] {
  if (operands === "command") return ["(-)1:command:_command_names -e", "*::arguments:_normal"];
  if (operands === "files") return ["*:file:_files"];
  return operands.length > 0 ? [`1:word:(${operands.join(" ")})`, "*:file:_files"] : [];
}

function commandCase(command: CommandGrammar): string {
  const specs = [
    ...command.flags.flatMap(flagSpecs),
    "--help[Show help]",
    ...operandSpecs(command),
  ];
  return `    ${command.name}) _arguments -S \\\n      ${specs.map(quoted).join(" \\\n      ")} ;;`;
}

export const zshScript = (commands: readonly CommandGrammar[]): string => `\
#compdef pmukit
# Completion of pmukit for zsh. After compinit, load it with: source <(pmukit completion zsh)

_pmukit_names() {
  local -a names=(\${(f)"$(\${~program} completion values $1 2>/dev/null)"})
  compset -P '*[,{]'
  compadd -M 'm:{a-zA-Z}={A-Za-z}' -a names
}

_pmukit() {
  local program=$words[1]
  if ((CURRENT == 2)); then
    local -a known=(
      ${commands.map(({ name, summary }) => quoted(`${name}:${summary}`)).join("\n      ")}
    )
    _describe command known
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
${commands.map(commandCase).join("\n")}
  esac
}

if [[ $funcstack[1] == _pmukit ]]; then _pmukit "$@"; else compdef _pmukit pmukit; fi
`;
