// Matching of table names. Where it is in doubt, it matches.
#pragma once

#include <regex.h>

#include <string>
#include <string_view>

namespace zkch::lifecycle {

// An RE2 expression of a Merge table. It matches every name that RE2 would, and perhaps more.
class NamePattern {
 public:
  explicit NamePattern(std::string_view expression);
  NamePattern(const NamePattern&) = delete;
  NamePattern& operator=(const NamePattern&) = delete;
  ~NamePattern();

  bool Matches(const std::string& name) const;

 private:
  regex_t compiled_{};
  bool understood_ = false;
};

// A name without the words that tell a table from its fronts: events, for events_all and
// events_local.
std::string StemOf(std::string_view table);

}  // namespace zkch::lifecycle
