#include "cli/options.h"

#include <CLI/CLI.hpp>
#include <exception>

#include "base/near_names.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/synopsis.h"
#include "cli/terminal.h"
#include "zkch/zkch.h"

namespace zkch::cli {
namespace {

std::function<int()>& ChosenAction() {
  static std::function<int()> action;
  return action;
}

// Ends the parsing when a value could not be loaded, which is no fault of the command line.
struct Exhausted {
  absl::Status status;
};

// Found before parsing, because the parser's complaint would repeat the value.
std::optional<std::string> SecretFlag(int argc, char** argv) {
  for (const std::string_view word : absl::MakeSpan(argv, static_cast<size_t>(argc))) {
    const std::string_view flag = word.substr(0, word.find('='));
    if (flag == "--identity" || flag == "--password" || flag == "--auth") return std::string(flag);
  }
  return std::nullopt;
}

// Found before parsing, because the parser would take a later word for the command.
absl::Status CheckCommandNames(const CLI::App& program, int argc, char** argv) {
  const CLI::App* app = &program;
  std::string typed = program.get_name();
  for (int i = 1; i < argc && argv[i][0] != '-' && !app->get_subcommands({}).empty(); ++i) {
    std::set<std::string> names;
    for (const CLI::App* command : app->get_subcommands({})) names.insert(command->get_name());
    if (!names.contains(argv[i])) {
      const std::vector<std::string> near = NearNames(argv[i], names);
      return BadInput("unknown command '{}'; {}'{} --help' lists them all", argv[i],
                      near.empty() ? "" : "did you mean " + JoinSome(near) + "? ", typed);
    }
    app = app->get_subcommand(argv[i]);
    typed += " " + app->get_name();
  }
  return absl::OkStatus();
}

// The parser's own message lists them backwards.
absl::Status UnexpectedArguments(const CLI::App& app) {
  const std::vector<std::string> words = app.remaining(/*recurse=*/true);
  return BadInput("{} not expected: {} (see --help)",
                  words.size() == 1 ? "this argument was" : "these arguments were",
                  Join(words, " "));
}

Synopsis SynopsisOf(const CLI::App& app) {
  Synopsis synopsis{app.get_name(), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    synopsis.flags.push_back(
        {.name = option->get_name(),
         .placeholder = option->get_items_expected_max() > 0 ? option->get_type_name() : "",
         .help = option->get_description(),
         .section = option->get_group(),
         .required = option->get_required(),
         .repeatable = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll});
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    synopsis.commands.push_back(SynopsisOf(*command));
  }
  return synopsis;
}

// They end the parsing as --version does, so that no other argument is asked for.
void DeclareSelfDescription(CLI::App& app) {
  const auto print = [](std::string_view text) {
    throw CLI::CallForVersion(std::string(Trim(text)), 0);
  };
  app.add_flag_callback(
      "--manual", [&app, print] { print(ManualPage(SynopsisOf(app))); },
      "Print the manual page, for man -l -");
  Command(app).Option(
      "--completion", "bash|zsh", Times::kOptional,
      [&app, print](const std::string& shell) {
        if (shell == "bash") print(BashCompletion(SynopsisOf(app)));
        if (shell == "zsh") print(ZshCompletion(SynopsisOf(app)));
        return absl::InvalidArgumentError("'" + shell + "' is neither bash nor zsh");
      },
      "Print the completions for that shell");
}

}  // namespace

Setter Text(std::string& target) {
  return Parsed(target, [](const std::string& text) { return absl::StatusOr<std::string>(text); });
}

Setter Text(std::vector<std::string>& target) {
  return Parsed(target, [](const std::string& text) { return absl::StatusOr<std::string>(text); });
}

void Command::Flag(const std::string& name, bool& target, const std::string& help) {
  app_->add_flag(name, target, help)->group(section_)->disable_flag_override();
}

void Command::Option(const std::string& name, const std::string& placeholder, Times times,
                     Setter setter, const std::string& help) {
  const auto take = [name, times, setter = std::move(setter)](const CLI::results_t& values) {
    for (const std::string& value : values) {
      // An unset shell variable must not pass for "no limit" or "the default".
      const absl::Status status = value.empty() && times != Times::kOptionalOrEmpty
                                      ? absl::InvalidArgumentError("it is empty")
                                      : setter(value);
      if (absl::IsResourceExhausted(status)) throw Exhausted{Annotate(status, name)};
      if (!status.ok()) throw CLI::ValidationError(name, std::string(status.message()));
    }
    return true;
  };
  CLI::Option* option = app_->add_option(name, take, help)->type_name(placeholder);
  const bool many = times == Times::kAny || times == Times::kAtLeastOnce;
  if (name.starts_with('-')) {
    option->group(section_);
    if (many) option->take_all();
    if (placeholder.ends_with("..."))
      option->expected(1, -1)->allow_extra_args()->type_name(
          placeholder.substr(0, placeholder.size() - 3));
  } else if (many) {
    option->expected(1, -1)->allow_extra_args()->take_all();
  }
  option->required(times == Times::kOnce || times == Times::kAtLeastOnce);
}

void Command::Footer(const std::string& text) { app_->footer(text + "\n"); }

Command Command::Subcommand(const std::string& name, const std::string& help) {
  app_->require_subcommand(0, 1);
  return Command(*app_->add_subcommand(name, help)->group(section_));
}

void Command::Action(std::function<int()> action) {
  app_->callback([action = std::move(action)] { ChosenAction() = action; });
}

namespace {

int ParseAndRun(int argc, char** argv, const std::string& name, const std::string& description,
                const std::function<void(Command&)>& declare) {
  CLI::App app(description, name);
  app.set_version_flag("--version", name + " " + std::string(Version()));
  app.get_formatter()->column_width(34);
  DeclareSelfDescription(app);
  Command command(app);
  declare(command);
  if (const std::optional<std::string> flag = SecretFlag(argc, argv)) {
    return Fail(
        absl::InvalidArgumentError(*flag +
                                   " is not taken on the command line, where other users can read "
                                   "it; set ZKCH_IDENTITY or give --identity-file"));
  }
  if (const absl::Status known = CheckCommandNames(app, argc, argv); !known.ok())
    return Fail(known);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const Exhausted& exhausted) {
    return Fail(exhausted.status);
  } catch (const CLI::ExtrasError&) {
    return Fail(UnexpectedArguments(app));
  } catch (const CLI::ParseError& error) {
    return Fail(absl::InvalidArgumentError(std::string(error.what()) + " (see --help)"));
  }
  if (!ChosenAction()) return Fail(absl::InvalidArgumentError("a command is needed (see --help)"));
  return ChosenAction()();
}

}  // namespace

int Main(int argc, char** argv, const char* name, const char* description,
         const std::function<void(Command&)>& declare) {
  // Before the first allocation, which may already fail.
  std::set_terminate(ExitOnException);
  SetProgramName(name);
  NameOptionsAsFlags();
  try {
    return ParseAndRun(argc, argv, name, description, declare);
  } catch (...) {
    ExitOnException();
  }
}

}  // namespace zkch::cli
