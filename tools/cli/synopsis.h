// A program's command line as data, and the manual page and completions made from it.
#pragma once

#include <string>
#include <vector>

namespace zkch::cli {

struct FlagSynopsis {
  std::string name;         // With its dashes; without any, a positional argument.
  std::string placeholder;  // Empty if it takes no value.
  std::string help;
  std::string section;
  bool required = false;
  bool repeatable = false;

  bool positional() const { return !name.starts_with('-'); }
  bool operator==(const FlagSynopsis&) const = default;
};

struct Synopsis {
  std::string name;
  std::string description;
  std::string footer;
  std::vector<FlagSynopsis> flags;
  std::vector<Synopsis> commands;
};

// In roff, for section 1.
std::string ManualPage(const Synopsis& program);

std::string BashCompletion(const Synopsis& program);
std::string ZshCompletion(const Synopsis& program);

}  // namespace zkch::cli
