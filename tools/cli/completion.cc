#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/synopsis.h"

namespace zkch::cli {
namespace {

// "text|json" lists its values, whereas "ZXID|TIME" only describes them.
std::string ChoicesOf(const FlagSynopsis& flag) {
  std::string words = flag.placeholder;
  if (words.find('|') == std::string::npos || words != Lower(words)) return "";
  std::ranges::replace(words, '|', ' ');
  return words;
}

// A PATH is in Keeper, except after the flags named here.
bool TakesFile(const FlagSynopsis& flag) {
  const std::vector<std::string_view> kinds{"FILE", "DIR", "JOURNAL", "PLAN",
                                            "A",    "B",   "--from",  "--tls-ca"};
  return std::ranges::count(kinds, flag.name) + std::ranges::count(kinds, flag.placeholder) > 0;
}

std::string FunctionName(std::string words) {
  std::ranges::replace_if(
      words, [](char c) { return c == '-' || c == ' '; }, '_');
  return "_" + words;
}

// Adds a `case` branch for the command and for each below it, and lists their names.
void AddBashCases(const Synopsis& command, const std::string& path, std::string& cases,
                  std::vector<std::string>& paths) {
  std::vector<std::string> flags{"--help"};
  std::vector<std::string> commands;
  std::string values;
  bool files = false;
  for (const FlagSynopsis& flag : command.flags) {
    if (flag.positional()) {
      files |= TakesFile(flag);
      continue;
    }
    flags.push_back(flag.name);
    if (flag.placeholder.empty()) continue;
    values += fmt::format("        {}) flags= words={} files={} ;;\n", flag.name,
                          ShellQuote(ChoicesOf(flag)), TakesFile(flag) ? "1" : "");
  }
  for (const Synopsis& child : command.commands) {
    commands.push_back(child.name);
    AddBashCases(child, path + "/" + child.name, cases, paths);
  }
  paths.push_back(path);
  cases += fmt::format(
      "    {})\n      flags={} words={} files={}\n      case $previous in\n{}      esac\n      "
      ";;\n",
      path, ShellQuote(Join(flags, " ")), ShellQuote(Join(commands, " ")), files ? "1" : "",
      values);
}

// For the parts of an _arguments specification, which end at a colon or a bracket.
std::string ZshText(std::string_view text) {
  std::string out;
  for (const char c : text.substr(0, text.find('\n'))) {
    if (c == '[' || c == ']' || c == ':' || c == '\\') out += '\\';
    out += c;
  }
  return out;
}

std::string ZshSpecification(const FlagSynopsis& flag) {
  const std::string choices = ChoicesOf(flag);
  const std::string action = TakesFile(flag)   ? "_files"
                             : choices.empty() ? " "
                                               : "(" + choices + ")";
  const std::string_view many = flag.repeatable ? "*" : "";
  if (flag.positional()) return fmt::format("{}:{}:{}", many, ZshText(flag.name), action);
  if (flag.placeholder.empty()) return fmt::format("{}[{}]", flag.name, ZshText(flag.help));
  return fmt::format("{}{}=[{}]:{}:{}", many, flag.name, ZshText(flag.help),
                     ZshText(flag.placeholder), action);
}

std::string ZshFunctions(const Synopsis& command, const std::string& words) {
  std::string specifications = "'--help[Print the help]'";
  for (const FlagSynopsis& flag : command.flags) {
    specifications += " \\\n    " + ShellQuote(ZshSpecification(flag));
  }
  if (command.commands.empty()) {
    return fmt::format("{}() {{\n  _arguments {}\n}}\n\n", FunctionName(words), specifications);
  }
  std::string out;
  std::string descriptions;
  std::string cases;
  for (const Synopsis& child : command.commands) {
    out += ZshFunctions(child, words + " " + child.name);
    descriptions += fmt::format("    {}\n", ShellQuote(child.name + ":" + child.description));
    cases +=
        fmt::format("    argument:{}) {} ;;\n", child.name, FunctionName(words + " " + child.name));
  }
  return out + fmt::format(R"({}() {{
  local context state state_descr line
  local -A opt_args
  local -a choices=(
{}  )
  _arguments {} ':command:->command' '*::argument:->argument'
  case $state:$words[1] in
    command:*) _describe command choices ;;
{}  esac
}}

)",
                           FunctionName(words), descriptions, specifications, cases);
}

}  // namespace

std::string BashCompletion(const Synopsis& program) {
  std::string cases;
  std::vector<std::string> paths;
  AddBashCases(program, program.name, cases, paths);
  return fmt::format(R"({function}() {{
  local command={name} word flags words files
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  # Bash splits --flag=value into three words.
  if [[ $current == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  fi
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $command/$word in {paths}) command+=/$word ;; esac
  done
  case $command in
{cases}  esac
  if [[ $current != -* && $files ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
    return
  fi
  [[ $current != -* && $words ]] || words+=" $flags"
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -F {function} {name}
)",
                     fmt::arg("function", FunctionName(program.name)),
                     fmt::arg("name", program.name), fmt::arg("paths", Join(paths, " | ")),
                     fmt::arg("cases", cases));
}

std::string ZshCompletion(const Synopsis& program) {
  // Works both from $fpath and when it is sourced.
  return fmt::format(
      "#compdef {0}\n\n{1}if [[ $funcstack[1] == _{0} ]]; then {2} \"$@\"; else compdef {2} {0}; "
      "fi\n",
      program.name, ZshFunctions(program, program.name), FunctionName(program.name));
}

}  // namespace zkch::cli
