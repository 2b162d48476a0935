#include "config/values.h"

#include "base/host_port.h"
#include "base/status.h"
#include "base/text.h"
#include "zkch/keeper/path.h"

namespace zkch {

absl::Status CheckSection(const ConfigElement& section) {
  if (!section.problem.empty()) return section.Fault(section.problem);
  for (const ConfigElement& child : section.children) {
    if (child.name == "include" && !child.problem.empty()) return child.Fault(child.problem);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ElementText(const ConfigElement& element) {
  if (!element.problem.empty()) return element.Fault(element.problem);
  if (element.Has("encrypted_by")) return element.Fault("is encrypted, and zkch cannot decrypt it");
  if (!element.children.empty()) return element.Fault("holds elements instead of a value");
  return std::string(Trim(element.text));
}

absl::StatusOr<std::string> TextIn(const ConfigElement& parent, std::string_view name) {
  const ConfigElement* child = parent.Child(name);
  return child == nullptr ? std::string() : ElementText(*child);
}

absl::StatusOr<bool> FlagIn(const ConfigElement& parent, std::string_view name, bool fallback) {
  const ConfigElement* child = parent.Child(name);
  if (child == nullptr) return fallback;
  ZKCH_ASSIGN_OR_RETURN(const std::string text, ElementText(*child));
  if (const std::optional<int64_t> number = ParseInt(text)) return *number != 0;
  const std::string word = Lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return child->Fault("is neither true nor false");
}

absl::StatusOr<uint16_t> PortIn(const ConfigElement& parent, std::string_view name,
                                uint16_t fallback) {
  const ConfigElement* child = parent.Child(name);
  if (child == nullptr) return fallback;
  ZKCH_ASSIGN_OR_RETURN(const std::string text, ElementText(*child));
  const uint16_t port = ParseInt<uint16_t>(text).value_or(0);
  if (port == 0) return child->Fault("is not a port from 1 to 65535");
  return port;
}

absl::StatusOr<std::string> NodePathIn(const ConfigElement& parent, std::string_view name,
                                       std::string_view fallback) {
  ZKCH_ASSIGN_OR_RETURN(const std::string text, TextIn(parent, name));
  if (text.empty()) return std::string(fallback);
  absl::StatusOr<std::string> path = NormalizePath(text);
  if (!path.ok()) return parent.Child(name)->Fault("is not a path like /a/b");
  return path;
}

absl::StatusOr<std::string> HostIn(const ConfigElement& parent, std::string_view name) {
  ZKCH_RETURN_IF_ERROR(CheckSection(parent));
  ZKCH_ASSIGN_OR_RETURN(const std::string text, TextIn(parent, name));
  if (text.empty()) return parent.Fault(fmt::format("has no <{}>", name));
  const absl::StatusOr<HostPort> parsed = ParseHostPort(text);
  if (!parsed.ok() || parsed->port || text.find_first_of("/,@") != std::string::npos) {
    return parent.Child(name)->Fault("is not one host name or address, without a port");
  }
  return parsed->host;
}

}  // namespace zkch
