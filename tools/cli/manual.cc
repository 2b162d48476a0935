#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common.h"
#include "cli/synopsis.h"
#include "zkch/zkch.h"

namespace zkch::cli {
namespace {

// A flag that this many commands have is explained once, after them.
constexpr int kSharedFrom = 4;

constexpr std::string_view kManualEnd = R"(.SH EXIT STATUS
.TP
.B 0
Nothing was found, or the change was made, or a dry run would make it.
.TP
.B 1
There are findings.
.TP
.B 2
Bad usage or bad input.
.TP
.B 3
A guard refused. Nothing unsafe was done.
.TP
.B 4
Could not read or finish. This outranks 1.
.SH ENVIRONMENT
.TP
.B ZKCH_SERVER
The servers, if no flag gives a source.
.TP
.B ZKCH_CONFIG
ClickHouse's configuration file, if there is no other source.
.TP
.B ZKCH_IDENTITY
USER:PASSWORD, for digest authentication.
.TP
.B ZKCH_KEEPER_PASSWORD
The password that a ClickHouse Keeper requires, in place of the configuration's.
.TP
.B XDG_STATE_HOME
Journals go into its folder zkch. The default is ~/.local/state.
.SH SEE ALSO
.BR zkch (1),
.BR zkch\-orphans (1),
.BR zkch\-rmtask (1)
.PP
The runbooks, the kinds of findings and the safety rules are in share/doc/zkch/docs, under the
prefix that holds this page.
)";

std::string Roff(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if ((c == '.' || c == '\'') && (out.empty() || out.back() == '\n')) out += "\\&";
    out += c == '\\' ? "\\e" : c == '-' ? "\\-" : std::string(1, c);
  }
  return out;
}

struct NamedCommand {
  std::string words;  // "zkch sql ranges"
  const Synopsis* synopsis;
};

void ListRunnable(const Synopsis& command, const std::string& words,
                  std::vector<NamedCommand>& out) {
  if (command.commands.empty()) out.push_back({words, &command});
  for (const Synopsis& child : command.commands) ListRunnable(child, words + " " + child.name, out);
}

std::string UsageLine(const NamedCommand& command) {
  std::string line = fmt::format("\\fB{}\\fR", Roff(command.words));
  for (const FlagSynopsis& flag : command.synopsis->flags) {
    if (flag.positional()) {
      line += fmt::format(fmt::runtime(flag.required ? " \\fI{}\\fR{}" : " [\\fI{}\\fR]{}"),
                          Roff(flag.name), flag.repeatable ? "..." : "");
    } else if (flag.required) {
      line += fmt::format(" \\fB{}\\fR \\fI{}\\fR", Roff(flag.name), Roff(flag.placeholder));
    }
  }
  return line + " [\\fIOPTION\\fR]...\n";
}

std::string FlagEntry(const FlagSynopsis& flag) {
  return fmt::format(".TP\n\\f{}{}\\fR{}{}\n{}\n", flag.positional() ? 'I' : 'B', Roff(flag.name),
                     flag.placeholder.empty() ? "" : " \\fI" + Roff(flag.placeholder) + "\\fR",
                     flag.repeatable ? "..." : "", Roff(flag.help));
}

std::string FlagsBySection(std::vector<FlagSynopsis> flags) {
  std::string out;
  while (!flags.empty()) {
    const std::string section = flags.front().section;
    if (section != "Options" || !out.empty()) out += fmt::format(".SS {}\n", Roff(section));
    for (const FlagSynopsis& flag : flags) out += flag.section == section ? FlagEntry(flag) : "";
    std::erase_if(flags, [&](const FlagSynopsis& flag) { return flag.section == section; });
  }
  return out;
}

// Without the lines on exit codes, which have a section of their own.
std::string Remarks(const Synopsis& command) {
  const std::string_view footer = command.footer;
  const std::string_view text = Trim(footer.substr(0, footer.find(kExitCodeHelp)));
  return text.empty() ? "" : fmt::format(".PP\n.nf\n{}\n.fi\n", Roff(text));
}

std::string CommandSections(const Synopsis& program) {
  std::vector<NamedCommand> commands;
  ListRunnable(program, program.name, commands);
  const auto is_shared = [&](const FlagSynopsis& flag) {
    const auto has_it = [&](const NamedCommand& command) {
      return std::ranges::count(command.synopsis->flags, flag) > 0;
    };
    return !flag.positional() && std::ranges::count_if(commands, has_it) >= kSharedFrom;
  };
  std::string out = ".SH COMMANDS\n";
  std::vector<FlagSynopsis> shared;
  for (const NamedCommand& command : commands) {
    out += fmt::format(".SS {}\n{}.PP\n{}.\n", Roff(command.words), UsageLine(command),
                       Roff(command.synopsis->description));
    std::vector<std::string> also;
    for (const FlagSynopsis& flag : command.synopsis->flags) {
      if (!is_shared(flag)) {
        out += FlagEntry(flag);
        continue;
      }
      also.push_back(Roff(flag.name));
      if (std::ranges::count(shared, flag) == 0) shared.push_back(flag);
    }
    if (!also.empty()) out += fmt::format(".PP\nShared options: {}.\n", Join(also));
    out += Remarks(*command.synopsis);
  }
  return out + ".SH SHARED OPTIONS\n" + FlagsBySection(shared);
}

}  // namespace

std::string ManualPage(const Synopsis& program) {
  const std::string_view description = program.description;
  std::string page = fmt::format(".TH {0} 1 \"\" \"zkch {1}\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n",
                                 Roff(program.name), Version(),
                                 Roff(description.substr(0, description.find('.'))));
  const std::string words = program.name + (program.commands.empty() ? "" : " COMMAND");
  page += fmt::format(".SH SYNOPSIS\n{}.SH DESCRIPTION\n{}\n{}", UsageLine({words, &program}),
                      Roff(description), Remarks(program));
  page += ".SH OPTIONS\n" + FlagsBySection(program.flags);
  if (!program.commands.empty()) page += CommandSections(program);
  return page.append(kManualEnd);
}

}  // namespace zkch::cli
