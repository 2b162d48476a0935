#include "restore/server_parts.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/part_index.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

struct PartsOnServer {
  std::string server;
  const Names* parts;
};

// By a replica's path, and by its address: the source may have been made from above a chroot.
class ServerPartLists {
 public:
  explicit ServerPartLists(const std::vector<ServerAnswers>& all) {
    for (const ServerAnswers& answers : all) {
      if (!answers.answered() || !answers.parts || !answers.replicas) continue;
      const std::string server = ToString(answers.server);
      for (const TableParts& table : *answers.parts) {
        by_address_.try_emplace({Lower(server), table.database, table.table}, server, &table.parts);
      }
      for (const ServerReplica& replica : *answers.replicas) {
        const auto found = by_address_.find({Lower(server), replica.database, replica.table});
        if (found == by_address_.end()) continue;
        by_path_.try_emplace(replica.path + "/replicas/" + replica.replica, found->second);
      }
    }
  }

  const PartsOnServer* Find(const Replica& replica) const {
    if (const auto found = by_path_.find(replica.path); found != by_path_.end())
      return &found->second;
    if (!replica.address) return nullptr;
    const ReplicaAddress& address = *replica.address;
    const std::string server = Lower(ToString(ServerName{address.host, address.tcp_port}));
    const auto found = by_address_.find({server, address.database, address.table});
    return found == by_address_.end() ? nullptr : &found->second;
  }

 private:
  std::map<std::tuple<std::string, std::string, std::string>, PartsOnServer> by_address_;
  std::map<std::string, PartsOnServer> by_path_;
};

// A part that was merged since counts too: it is detached, and its sources may be deleted.
Names UnknownParts(const Replica& replica, const Names& on_disk, PartNameFormat format) {
  const PartIndex known(replica.parts.value_or(Names()), format);
  Names unknown;
  for (const std::string& name : on_disk) {
    const absl::StatusOr<PartName> part = ParsePartName(name, format);
    if (!part.ok() || known.FindContaining(*part) == nullptr) unknown.push_back(name);
  }
  return unknown;
}

}  // namespace

absl::StatusOr<Cluster> ReadSourceReplicas(TreeSource& source, const Survey& survey,
                                           const RestoreSelection& selection, bool with_parts,
                                           const Control& control) {
  std::map<std::string, Replica, std::less<>> replicas;
  const auto visit = [&](SourceNode& item) {
    const std::string_view parent = ParentPath(item.path);
    if (BaseName(parent) == "replicas") {
      const auto table = survey.trees().find(ParentPath(parent));
      if (table != survey.trees().end() && table->second.kind == SourceTree::Kind::kTable &&
          selection.Includes(item.path)) {
        replicas[item.path] = {item.path, std::string(BaseName(item.path))};
      }
    } else if (const auto owner = replicas.find(parent); owner != replicas.end()) {
      Replica& replica = owner->second;
      const std::string_view name = BaseName(item.path);
      replica.active |= name == "is_active";
      if (name == "parts") replica.parts.emplace();
      if (name != "host") return absl::OkStatus();
      replica.host = item.node.stat;
      if (auto address = ParseReplicaAddress(item.node.data); address.ok())
        replica.address = *std::move(address);
    } else if (with_parts && BaseName(parent) == "parts") {
      const auto holder = replicas.find(ParentPath(parent));
      if (holder != replicas.end()) holder->second.parts->emplace_back(BaseName(item.path));
    }
    return absl::OkStatus();
  };
  ZKCH_RETURN_IF_ERROR(source.ForEach({}, visit, control));
  std::map<std::string, Table> tables;
  for (auto& [path, replica] : replicas) {
    tables[std::string(ParentPath(ParentPath(path)))].replicas.push_back(std::move(replica));
  }
  Cluster cluster;
  for (auto& [path, table] : tables) cluster.tables.emplace_back(std::move(table)).path = path;
  return cluster;
}

PartsVerdict CompareServerParts(const Cluster& source, const Survey& survey,
                                const std::vector<ServerAnswers>& answers) {
  PartsVerdict verdict;
  for (const ServerAnswers& one : answers) {
    const AnswerGap* gap = one.FindGap(Topic::kParts);
    if (one.answered() && gap == nullptr) continue;
    verdict.notes.push_back(fmt::format("{} did not list its parts: {}.",
                                        one.server.host.empty() ? one.url : ToString(one.server),
                                        one.answered() ? gap->reason : one.problem));
  }
  const ServerPartLists lists(answers);
  uint64_t matching = 0;
  for (const Table& table : source.tables) {
    const PartNameFormat format =
        survey.trees().at(table.path).part_format.value_or(PartNameFormat::kV1);
    for (const Replica& replica : table.replicas) {
      const PartsOnServer* found = lists.Find(replica);
      if (found == nullptr) {
        // One that was never activated has no rows.
        if (!replica.address) continue;
        verdict.unchecked.push_back(
            {replica.path,
             fmt::format("It could not be checked against the parts on {}: that server was not "
                         "asked, did not answer, or does not have the table attached.",
                         replica.address->host)});
        continue;
      }
      const Names unknown = UnknownParts(replica, *found->parts, format);
      matching += unknown.empty() ? 1 : 0;
      if (unknown.empty()) continue;
      verdict.behind.push_back(
          {replica.path,
           fmt::format("The source is stale: {} has {} that it does not know ({}). They would end "
                       "in detached/. Use a newer source, or SYSTEM RESTORE REPLICA, which "
                       "rebuilds the table's nodes from the parts on disk.",
                       found->server, Count(unknown.size(), "part"), JoinSome(unknown))});
      verdict.notes.push_back(fmt::format("On {}, these parts of {} will end in detached/: {}.",
                                          found->server, table.path, JoinSome(unknown, 20)));
    }
  }
  verdict.notes.push_back(
      fmt::format("Checked against the servers: the source knows every part of {} of {}.", matching,
                  Count(matching + verdict.behind.size() + verdict.unchecked.size(), "replica")));
  // A waiver that was given for another reason hides the refusals of these.
  Names unchecked;
  for (const SourceRisk& risk : verdict.unchecked) unchecked.push_back(risk.path);
  if (!unchecked.empty()) {
    verdict.notes.push_back(
        fmt::format("Not checked, so their rows may end in detached/: {}.", JoinSome(unchecked)));
  }
  verdict.notes.emplace_back(
      "Definitions were not checked. A table whose columns were altered since stays read-only.");
  return verdict;
}

}  // namespace zkch
