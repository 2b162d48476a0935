#include "check/phrases.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/steps.h"
#include "zkch/sql/secrets.h"

namespace zkch {

std::string Command(const CheckOptions& options, std::string_view program,
                    const std::vector<std::string>& words) {
  std::string command(program);
  for (const std::string& word : words) command += " " + ShellQuote(word);
  return options.command_flags.empty() ? command : command + " " + options.command_flags;
}

std::string CommandWithEvidence(const CheckOptions& options, std::string_view program,
                                std::vector<std::string> words) {
  return Command(options, program, WithEvidence(options, std::move(words)));
}

std::string SqlNameOf(const Replica& replica) {
  if (!replica.address) return "...";
  return SqlIdentifier(replica.address->database) + "." + SqlIdentifier(replica.address->table);
}

std::string WhereTableOf(const Replica& replica) {
  if (!replica.address) return "1";
  return fmt::format("database = {} AND table = {}", SqlString(replica.address->database),
                     SqlString(replica.address->table));
}

std::string SqlHostOf(const Ownership& ownership, const Replica& replica) {
  if (const std::optional<ServerName> address = AddressOf(replica)) return ToString(*address);
  const Server* server = ownership.servers().Of(replica);
  return server != nullptr ? server->label() : "the server of " + replica.name;
}

std::string TableLabel(const Table& table) {
  const std::string name = table.name();
  return name.empty() ? "the table" : "table " + name;
}

std::string QueryOf(const DdlTask& task) {
  if (!task.entry || task.entry->query.empty()) return "(no query could be read)";
  std::string line;
  for (const char c : MaskSecrets(task.entry->query)) {
    const bool space = c == ' ' || c == '\n' || c == '\t';
    if (!space || !line.ends_with(' ')) line += space ? ' ' : c;
    // Not in the middle of a character.
    if (line.size() > 400 && (c & 0xC0) != 0x80) return line.substr(0, line.size() - 1) + "...";
  }
  return line;
}

std::string HostStates(const DdlTask& task) {
  if (!task.entry || task.entry->hosts.empty()) return "none listed";
  std::map<std::string, std::vector<std::string>> hosts_by_state;
  for (const std::string& host : task.entry->hosts) {
    std::string state = "pending";
    if (const TaskResult* result = task.FindResult(host)) {
      const int code = result->status ? result->status->code : -1;
      state = code == 0 ? "done" : fmt::format("failed with code {}", code);
      if (result->written_by_zkch()) state = "marked as finished";
    } else if (std::ranges::count(task.executing, host, &TaskExecutor::host) > 0) {
      state = "executing";
    }
    hosts_by_state[state].push_back(DisplayHost(host));
  }
  std::vector<std::string> parts;
  parts.reserve(hosts_by_state.size());
  for (const auto& [state, hosts] : hosts_by_state)
    parts.push_back(state + " on " + JoinSome(hosts));
  return Join(parts, "; ");
}

std::string ServerHeading(const Ownership& ownership, std::vector<const Server*> servers) {
  std::erase(servers, nullptr);
  std::ranges::sort(servers);
  servers.erase(std::ranges::unique(servers).begin(), servers.end());
  if (servers.empty()) return "Keeper does not say which server these belong to";
  // Where some are silent, they are the story.
  if (!std::ranges::all_of(servers, &Server::alive)) {
    std::erase_if(servers, [](const Server* server) { return server->alive(); });
  }
  std::vector<std::string> labels;
  labels.reserve(servers.size());
  for (const Server* server : servers) labels.push_back(server->label());
  const bool one = servers.size() == 1;
  std::string_view state = one ? "shows no sign of life" : "show no sign of life";
  if (servers.front()->alive()) {
    return JoinSome(labels) + (one ? " is alive, but does" : " are alive, but do") +
           " not use these";
  }
  if (std::ranges::all_of(servers,
                          [&](const Server* server) { return ownership.StatedGone(server); })) {
    state = one ? "is stated gone" : "are stated gone";
  }
  return fmt::format("{} {}{}", JoinSome(labels), state,
                     one ? " (" + ownership.LastSeen(*servers.front()) + ")" : "");
}

}  // namespace zkch
