// How servers are asked:
//
// 1. Each URL becomes one target, or with {host} one for each host that the tree names.
// 2. All targets are interviewed at once.
// 3. Each set of answers goes to the server that it shows itself to be from, whatever its URL.
// 4. A server that a URL was meant for, and that gave no answers at any URL, is listed with why.
#include "zkch/ask/ask.h"

#include <algorithm>
#include <map>
#include <set>

#include "ask/identity.h"
#include "ask/interview.h"
#include "ask/url.h"
#include "base/file.h"
#include "base/status.h"
#include "base/text.h"
#include "zkch/keeper/connection.h"

namespace zkch {
namespace ask {
namespace {

using State = ServerAnswers::State;

struct Target {
  ServerAnswers answers;
  std::vector<std::pair<const Server*, ServerName>> meant_for;
};

ServerAnswers Unusable(std::string url, std::string problem) {
  return {.url = std::move(url), .state = State::kUnusable, .problem = std::move(problem)};
}

// By URL. One that cannot be asked has its `problem` set.
std::map<std::string, Target> TargetsOf(const AskOptions& options, const Servers& servers) {
  std::map<std::string, Target> targets;
  for (const std::string& url : options.urls) {
    const bool every_host = url.find(kEveryHost) != std::string::npos;
    const std::string host = HostOfUrl(url);
    if (!every_host) targets[url].answers.url = url;
    for (const Server& server : servers.all()) {
      for (const ServerName& name : server.names) {
        if (!every_host && !EqualsIgnoreCase(name.host, host)) continue;
        const std::optional<std::string> own = every_host ? UrlForHost(url, name.host) : url;
        Target& target = targets[own.value_or(url)];
        target.meant_for.emplace_back(&server, name);
        target.answers = own ? ServerAnswers{.url = *own}
                             : Unusable(url,
                                        "its name is not a plain host name or address, so it "
                                        "is put in no URL; give its URL in full");
      }
    }
  }
  if (targets.empty() && !options.urls.empty()) {
    targets[options.urls[0]].answers =
        Unusable(options.urls[0], "the tree names no server; give each server's URL in full");
  }
  return targets;
}

// Names each target's server. Two different servers that both seem to be one are both distrusted.
void IdentifyAll(const Identifier& identifier, std::map<std::string, Target>& targets) {
  std::map<std::string, std::vector<ServerAnswers*>> by_name;
  for (auto& [url, target] : targets) {
    if (!target.answers.answered()) continue;
    absl::StatusOr<ServerName> name = identifier.NameOf(target.answers);
    if (!name.ok()) {
      // What the server would not tell is the likelier cause.
      const auto& gaps = target.answers.gaps;
      const auto gap = std::ranges::find_if(
          gaps, [](const AnswerGap& one) { return one.kind != AnswerGap::Kind::kTooOld; });
      target.answers = Unusable(
          url, gap == gaps.end() ? Message(name.status())
                                 : "it cannot be told which server answers: " + gap->reason);
      if (!absl::IsNotFound(name.status())) target.answers.state = State::kRefused;
      continue;
    }
    target.answers.server = *std::move(name);
    by_name[Lower(ToString(target.answers.server))].push_back(&target.answers);
  }
  for (const auto& [name, claimants] : by_name) {
    const ServerAnswers& first = *claimants.front();
    const auto other = std::ranges::find_if(claimants, [&](const ServerAnswers* one) {
      return one->stamp != first.stamp || one->facts.uuid != first.facts.uuid;
    });
    if (other == claimants.end()) continue;
    const std::string problem = fmt::format("different servers, at {} and {}, both seem to be {}",
                                            first.url, (*other)->url, name);
    for (ServerAnswers* one : claimants) *one = Unusable(one->url, problem);
  }
}

// Why `name` has no answers from this target.
ServerAnswers MissingAnswers(const Target& target, const ServerName& name) {
  ServerAnswers missing = Unusable(target.answers.url, target.answers.problem);
  missing.server = name;
  if (target.answers.answered()) {
    missing.problem = FormatMessage(
        "another server answers there, {}; give this one's own URL, or --host-alias if they are "
        "one",
        ToString(target.answers.server));
  } else if (target.answers.state != State::kRefused || target.meant_for.size() == 1) {
    missing.state = target.answers.state;
  }
  return missing;
}

std::vector<ServerAnswers> Collect(const Servers& servers, const Identifier& identifier,
                                   std::map<std::string, Target>& targets) {
  std::map<std::string, const Server*> by_name;
  for (const Server& server : servers.all()) {
    for (const ServerName& name : server.names) by_name[Lower(ToString(name))] = &server;
  }
  const auto server_of = [&](const Target& target) -> const Server* {
    const auto found = by_name.find(Lower(ToString(target.answers.server)));
    return target.answers.answered() && found != by_name.end() ? found->second : nullptr;
  };
  std::set<const Server*> heard;
  for (const auto& [url, target] : targets) heard.insert(server_of(target));

  std::vector<ServerAnswers> all;
  for (const auto& [url, target] : targets) {
    if (target.meant_for.empty() && !target.answers.answered()) all.push_back(target.answers);
    for (const auto& [server, name] : target.meant_for) {
      // DDL tasks often name a server in another way than its replicas do.
      const bool other_name = server_of(target) != nullptr && !identifier.HoldsReplicas(name) &&
                              servers.MayBeSame(*server, *server_of(target));
      if (!heard.contains(server) && !other_name) all.push_back(MissingAnswers(target, name));
    }
  }
  std::set<std::string> taken;
  for (auto& [url, target] : targets) {
    if (target.answers.answered() && taken.insert(Lower(ToString(target.answers.server))).second) {
      all.push_back(std::move(target.answers));
    }
  }
  std::ranges::stable_sort(all, {}, [](const ServerAnswers& one) { return ToString(one.server); });
  return all;
}

// Those with an inactive replica that a detached database could be hiding.
std::vector<ServerAnswers*> MayHideDatabases(const Cluster& cluster,
                                             std::vector<ServerAnswers>& all) {
  std::map<std::string, std::set<std::string>> wanted;  // Names or UUIDs of databases, by server.
  for (const Table& table : cluster.tables) {
    for (const Replica& replica : table.replicas) {
      if (replica.active || !replica.address) continue;
      wanted[Lower(ToString(*AddressOf(replica)))].insert(replica.address->database);
    }
  }
  for (const Database& database : cluster.databases) {
    for (const DatabaseReplica& replica : database.replicas) {
      if (replica.active || !replica.id) continue;
      wanted[Lower(ToString(*AddressOf(replica)))].insert(Lower(replica.id->database_uuid));
    }
  }
  // These entries name their table and its server, and no database.
  std::map<std::string, std::set<std::string>> tables_by_server;
  for (const SharedTree* tree : SharedTrees(cluster)) {
    for (const TreeUser& user : tree->users) {
      if (!user.server_uuid.empty()) tables_by_server[user.server_uuid].insert(user.table_uuid);
    }
  }
  std::vector<ServerAnswers*> servers;
  for (ServerAnswers& answers : all) {
    if (!answers.databases || !answers.detached_tables) continue;
    std::set<std::string>& unlisted = wanted[Lower(ToString(answers.server))];
    for (const ServerDatabase& database : *answers.databases) {
      unlisted.erase(database.name);
      unlisted.erase(database.uuid);
    }
    std::set<std::string> tables = tables_by_server[answers.facts.uuid];
    if (answers.tables) {
      for (const ServerTable& table : *answers.tables) tables.erase(table.uuid);
    }
    if (!unlisted.empty() || !tables.empty()) servers.push_back(&answers);
  }
  return servers;
}

Questions InOrder(Questions questions) {
  std::ranges::sort(questions.topics);
  questions.topics.erase(std::ranges::unique(questions.topics).begin(), questions.topics.end());
  return questions;
}

}  // namespace
}  // namespace ask

absl::StatusOr<AskOptions> CheckAskOptions(AskOptions options) try {
  for (const std::string& url : options.urls) ZKCH_RETURN_IF_ERROR(ask::CheckUrl(url));
  if (options.urls.empty()) {
    if (options.identity_file.empty() && options.ca.empty()) return options;
    return BadInput("a ClickHouse identity file or authority is given, but no --clickhouse URL");
  }
  if (options.timeout && *options.timeout <= absl::ZeroDuration()) {
    return BadInput("the timeout for ClickHouse must be above zero");
  }
  if (!options.ca.empty())
    ZKCH_RETURN_IF_ERROR(ReadWholeFile(options.ca, size_t{16} << 20).status());
  if (!options.identity_file.empty()) {
    ZKCH_ASSIGN_OR_RETURN(const std::string identity, ReadIdentityFile(options.identity_file));
    options.user = identity.substr(0, identity.find(':'));
    options.password = identity.substr(identity.find(':') + 1);
  }
  return options;
} catch (...) {
  return CaughtException();
}

std::vector<std::string> AskFlags(const AskOptions& options) {
  std::vector<std::string> words;
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {flag, value});
  };
  for (const std::string& url : options.urls) add("--clickhouse", url);
  add("--clickhouse-identity-file", options.identity_file);
  add("--clickhouse-ca", options.ca);
  if (options.timeout && *options.timeout != ConnectOptions().timeout) {
    const int64_t ms = absl::ToInt64Milliseconds(*options.timeout);
    add("--clickhouse-timeout", ms % 1000 == 0 ? fmt::format("{}s", ms / 1000)
                                               : fmt::format("{}s{}ms", ms / 1000, ms % 1000));
  }
  return words;
}

absl::StatusOr<std::vector<ServerAnswers>> AskServers(const AskOptions& options,
                                                      const Cluster& cluster,
                                                      const std::vector<HostAlias>& aliases,
                                                      const Questions& questions,
                                                      const Control& control) try {
  ZKCH_ASSIGN_OR_RETURN(const AskOptions checked, CheckAskOptions(options));
  const Servers servers(cluster, aliases);
  std::map<std::string, ask::Target> targets = ask::TargetsOf(checked, servers);
  std::vector<ServerAnswers*> askable;
  for (auto& [url, target] : targets) {
    if (target.answers.problem.empty()) askable.push_back(&target.answers);
  }
  Questions all = questions;
  for (uint8_t topic = 0; topic <= static_cast<uint8_t>(Topic::kDroppedTables); ++topic) {
    all.topics.push_back(static_cast<Topic>(topic));
  }
  // Only its definition gives the path of a Kafka, KeeperMap or S3Queue table.
  if (!SharedTrees(cluster).empty()) all.topics.push_back(Topic::kDefinitions);
  ZKCH_RETURN_IF_ERROR(ask::InterviewAll(checked, askable, ask::InOrder(all), control));

  const ask::Identifier identifier(cluster, servers);
  ask::IdentifyAll(identifier, targets);
  std::vector<ServerAnswers> answers = ask::Collect(servers, identifier, targets);
  ZKCH_RETURN_IF_ERROR(ask::InterviewAll(checked, ask::MayHideDatabases(cluster, answers),
                                         {{Topic::kStatements}}, control));
  return answers;
} catch (...) {
  return CaughtException();
}

absl::Status AskAgain(const AskOptions& options, absl::Span<ServerAnswers* const> servers,
                      const Questions& questions, const Control& control) try {
  ZKCH_ASSIGN_OR_RETURN(const AskOptions checked, CheckAskOptions(options));
  if (std::ranges::count(questions.topics, Topic::kFacts) > 0) {
    return BadInput("a server's facts are not asked for again; use AskServers");
  }
  std::vector<ServerAnswers*> running;
  std::ranges::copy_if(servers, std::back_inserter(running), &ServerAnswers::running);
  return ask::InterviewAll(checked, running, ask::InOrder(questions), control);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
