#include "check/like_names.h"

#include <fmt/format.h>

#include "base/text.h"

namespace zkch {

std::string AliasFlags(const std::vector<HostAlias>& aliases) {
  std::vector<std::string> flags;
  flags.reserve(aliases.size());
  for (const HostAlias& alias : aliases)
    flags.push_back("--host-alias " + ShellQuote(ToString(alias)));
  return Join(flags, " ");
}

std::string DescribeLikeNames(const Server& server) {
  if (server.like_names.empty()) return "";
  if (server.confirming_aliases.empty()) {
    return fmt::format(
        "{} may be another name of {}, but the names do not settle it. If you know, say so with "
        "--host-alias.",
        server.label(), Join(server.like_names, " or of "));
  }
  return fmt::format("{} and {} are probably one server. To confirm it, add {}", server.label(),
                     Join(server.like_names, " and "), AliasFlags(server.confirming_aliases));
}

std::vector<std::string> DescribeLikeNames(const std::vector<Server>& servers) {
  std::vector<std::string> sentences;
  std::set<std::string> told;
  const auto tell = [&](const Server& server) {
    if (server.like_names.empty() || told.contains(server.label())) return;
    told.insert(server.label());
    told.insert(server.like_names.begin(), server.like_names.end());
    sentences.push_back(DescribeLikeNames(server));
  };
  // A name that fits several servers says more than each of them would.
  for (const Server& server : servers) {
    if (server.like_names.size() > 1) tell(server);
  }
  for (const Server& server : servers) tell(server);
  return sentences;
}

}  // namespace zkch
