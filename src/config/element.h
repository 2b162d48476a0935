// A configuration as a tree, whichever format it was written in.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

inline constexpr size_t kMaxXmlBytes = size_t{16} << 20;
inline constexpr size_t kMaxYamlBytes = size_t{1} << 20;
inline constexpr size_t kMaxConfigDepth = 64;
inline constexpr size_t kMaxConfigElements = 500'000;
inline constexpr size_t kMaxConfigText = size_t{64} << 20;

inline constexpr std::array<const char*, 3> kSubstitutions = {"incl", "from_env", "from_zk"};

struct ConfigElement {
  std::string name;
  std::map<std::string, std::string> attributes;
  std::string text;
  std::vector<ConfigElement> children;

  std::shared_ptr<const std::string> file;  // The last one that gave it content.
  size_t line = 0;                          // Zero if unknown.

  std::string problem;  // Why its content is unknown.
  std::string caveat;   // Why its content may differ from what the server has.

  bool Has(const std::string& attribute) const { return attributes.contains(attribute); }
  bool HasContent() const;
  // The first of that name, which is the one that the server reads. Null if there is none.
  const ConfigElement* Child(std::string_view child_name) const;

  // "FILE, line N".
  std::string Place() const;
  // InvalidArgument: "FILE, line N: <name> WHAT".
  absl::Status Fault(std::string_view what) const;
};

// Bounds the work on one configuration, which aliases and includes can multiply.
class ConfigBudget {
 public:
  // Counts `element` without its children.
  absl::Status Spend(const ConfigElement& element, size_t depth);

 private:
  size_t elements_ = 0;
  size_t bytes_ = 0;
};

}  // namespace zkch
