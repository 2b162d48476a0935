// The parts of a configuration file that every version of ClickHouse shares.
#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <string_view>

#include "base/text.h"
#include "support/socket.h"

namespace zkch::test {

// `address` may list several servers. An empty `root` means no chroot. `more` is further XML.
inline std::string ZooKeeperXml(std::string_view address, std::string_view root,
                                int session_timeout_ms, std::string_view more = {}) {
  std::string xml = fmt::format("<session_timeout_ms>{}</session_timeout_ms>", session_timeout_ms);
  for (const std::string_view node : Split(address, ',')) {
    xml += fmt::format("<node><host>127.0.0.1</host><port>{}</port></node>", LoopbackPort(node));
  }
  if (!root.empty()) xml += fmt::format("<root>{}</root>", root);
  return fmt::format("<zookeeper>{}{}</zookeeper>", xml, more);
}

inline std::string MacrosXml(const std::map<std::string, std::string>& macros) {
  std::string xml;
  for (const auto& [name, value] : macros) xml += fmt::format("<{0}>{1}</{0}>", name, value);
  return "<macros>" + xml + "</macros>";
}

}  // namespace zkch::test
