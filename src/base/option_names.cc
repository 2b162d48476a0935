// How messages name an option: see status.h.
#include <algorithm>
#include <atomic>

#include "base/status.h"

namespace zkch {
namespace {

std::atomic<bool> options_are_flags = false;

// The key that the bindings have for the flag, which is given without its dashes.
std::string KeyOfFlag(std::string_view flag) {
  constexpr std::pair<std::string_view, std::string_view> kIrregular[] = {
      {"gone-host", "gone_hosts"},    {"gone-replica", "gone_replicas"},
      {"host-alias", "host_aliases"}, {"inventory", "inventories"},
      {"queries", "query_logs"},      {"type", "types"}};
  for (const auto& [name, key] : kIrregular) {
    if (name == flag) return std::string(key);
  }
  std::string key(flag);
  std::ranges::replace(key, '-', '_');
  return key;
}

std::string WithKeysForFlags(std::string_view text) {
  const std::string_view command = text.substr(std::min(text.find(": zkch "), text.size()));
  text.remove_suffix(command.size());
  std::string out;
  for (size_t at = text.find("--"); at != text.npos; at = text.find("--")) {
    const size_t end =
        std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", at), text.size());
    const bool is_flag = end > at + 2 && text[at + 2] != '-';
    out += text.substr(0, is_flag ? at : end);
    if (is_flag) out += "option \"" + KeyOfFlag(text.substr(at + 2, end - at - 2)) + "\"";
    text.remove_prefix(end);
  }
  return out.append(text).append(command);
}

}  // namespace

void NameOptionsAsFlags() { options_are_flags = true; }

std::string FormatMessageFrom(fmt::string_view format, fmt::format_args args) {
  const std::string_view text(format.data(), format.size());
  if (options_are_flags || text.find("--") == text.npos) return fmt::vformat(format, args);
  return fmt::vformat(WithKeysForFlags(text), args);
}

std::string_view FlagOr(std::string_view in_tools, std::string_view in_library) {
  return options_are_flags ? in_tools : in_library;
}

}  // namespace zkch
