// Declares flags and arguments. Wraps CLI11, so that only one file has to compile it.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace zkch::cli {

// Takes one value from the command line. An error is shown after the flag's name.
using Setter = std::function<absl::Status(const std::string&)>;

Setter Text(std::string& target);
Setter Text(std::vector<std::string>& target);

template <typename T, typename Parse>
Setter Parsed(T& target, Parse parse) {
  return [&target, parse](const std::string& text) {
    auto value = parse(text);
    if (!value.ok()) return value.status();
    target = *std::move(value);
    return absl::OkStatus();
  };
}

template <typename T, typename Parse>
Setter Parsed(std::vector<T>& target, Parse parse) {
  return [&target, parse](const std::string& text) {
    auto value = parse(text);
    if (!value.ok()) return value.status();
    target.push_back(*std::move(value));
    return absl::OkStatus();
  };
}

// Only kOptionalOrEmpty takes an empty value.
enum class Times : uint8_t { kOptional, kOnce, kAny, kAtLeastOnce, kOptionalOrEmpty };

// A program or one of its commands. What setters and actions refer to must last until Main returns.
class Command {
 public:
  explicit Command(CLI::App& app) : app_(&app) {}

  void Flag(const std::string& name, bool& target, const std::string& help);
  // A name without dashes declares a positional argument. After a flag whose placeholder ends in
  // "...", several values may follow.
  void Option(const std::string& name, const std::string& placeholder, Times times, Setter setter,
              const std::string& help);
  // The heading in --help for the flags declared from now on.
  void Section(std::string heading) { section_ = std::move(heading); }
  void Footer(const std::string& text);
  Command Subcommand(const std::string& name, const std::string& help);

  // Runs if this is the command that was given, and returns the exit code.
  void Action(std::function<int()> action);

 private:
  CLI::App* app_;
  std::string section_ = "Options";
};

int Main(int argc, char** argv, const char* name, const char* description,
         const std::function<void(Command&)>& declare);

}  // namespace zkch::cli
