#include "check/answers_index.h"

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "zkch/cluster/servers.h"

namespace zkch {
namespace {

// The server and zkch may see the tree through different chroots.
bool MayBeSamePath(std::string_view a, std::string_view b) {
  while (a.ends_with('/')) a.remove_suffix(1);
  return a.ends_with(b) || b.ends_with(a);
}

void ComparePartLists(const Replica& replica, const TableParts& on_disk, PartNameFormat format,
                      Disagreement& found) {
  const Names& listed = *replica.parts;
  std::ranges::set_difference(on_disk.parts, listed, std::back_inserter(found.not_registered));
  Names not_active;
  Names missing;
  std::ranges::set_difference(listed, on_disk.parts, std::back_inserter(not_active));
  std::ranges::set_difference(not_active, on_disk.inactive, std::back_inserter(missing));
  if (missing.empty()) return;
  Names sound;
  std::ranges::set_intersection(listed, on_disk.parts, std::back_inserter(sound));
  const PartIndex covers(sound, format);
  for (const std::string& name : missing) {
    const absl::StatusOr<PartName> part = ParsePartName(name, format);
    if (!part.ok()) continue;
    const PartName* cover = covers.FindContaining(*part);
    found.not_on_disk.push_back({name, cover != nullptr ? ToString(*cover) : ""});
  }
}

void CompareWork(const Table& table, const Replica& replica, const ReplicaAnswers& answers,
                 PartNameFormat format, Disagreement& found) {
  for (const QueueEntryState* entry : answers.queue) {
    if (entry->type == "ALTER_METADATA" &&
        std::ranges::count(*replica.queue, entry->node, &LogNode::name) == 0) {
      found.alters.push_back(entry->node);
    }
  }
  if (!answers.mutations.empty()) {
    std::set<std::string> current;
    for (const PartName& part : CurrentParts(replica, format)) current.insert(ToString(part));
    const auto is_current = [&](const std::string& part) { return current.contains(part); };
    for (const MutationState* mutation : answers.mutations) {
      const bool listed =
          std::ranges::count(*table.mutations, mutation->id, &MutationNode::name) > 0;
      const bool waits_for_nothing = replica.queue->empty() &&
                                     !mutation->some_parts_to_do.empty() &&
                                     std::ranges::none_of(mutation->some_parts_to_do, is_current);
      if (!listed || waits_for_nothing) found.mutations.push_back(mutation->id);
    }
  }
  std::ranges::sort(found.alters);
  std::ranges::sort(found.mutations);
}

}  // namespace

AnswerIndex::AnswerIndex(const Evidence& evidence) : evidence_(evidence) {
  for (const ServerAnswers& server : evidence.answers) {
    if (!server.answered()) continue;
    const auto file = [&](const auto& rows, const auto& add) {
      if (!rows) return;
      for (const auto& row : *rows) {
        ReplicaAnswers& answers = replicas_[{&server, row.database, row.table}];
        answers.server = &server;
        add(answers, &row);
      }
    };
    file(server.replicas, [](ReplicaAnswers& to, const auto* row) { to.state = row; });
    file(server.replica_errors, [](ReplicaAnswers& to, const auto* row) { to.error = row; });
    file(server.parts, [](ReplicaAnswers& to, const auto* row) { to.parts = row; });
    file(server.queue, [](ReplicaAnswers& to, const auto* row) { to.queue.push_back(row); });
    file(server.mutations,
         [](ReplicaAnswers& to, const auto* row) { to.mutations.push_back(row); });
  }
}

const ServerAnswers* AnswerIndex::OfServer(const ServerName& name) const {
  const auto [slot, is_new] = servers_.try_emplace(ToString(name));
  if (!is_new) return slot->second;
  const auto found = std::ranges::find_if(evidence_.answers, [&](const ServerAnswers& answers) {
    return answers.answered() && NamesServer(answers.server, name, evidence_.aliases);
  });
  if (found != evidence_.answers.end()) slot->second = &*found;
  return slot->second;
}

const ReplicaAnswers* AnswerIndex::Of(const Replica& replica) const {
  const std::optional<ServerName> address = AddressOf(replica);
  if (!address) return nullptr;
  const auto found =
      replicas_.find({OfServer(*address), replica.address->database, replica.address->table});
  if (found == replicas_.end()) return nullptr;
  const ServerReplica* state = found->second.state;
  const bool same = state != nullptr && state->replica == replica.name &&
                    MayBeSamePath(state->path, OwnerPath(replica.path));
  return same ? &found->second : nullptr;
}

Disagreement CompareWithServer(const Table& table, const Replica& replica,
                               const ReplicaAnswers& answers) {
  Disagreement found{.replica = replica.path};
  const std::optional<PartNameFormat> format = PartFormatOf(table);
  // One that is starting or cloning is expected to differ.
  if (!format || !replica.active || replica.lost || answers.state->read_only) return found;
  if (answers.parts != nullptr && answers.server->sees_every_table())
    ComparePartLists(replica, *answers.parts, *format, found);
  if (replica.queue && !replica.omitted && table.mutations)
    CompareWork(table, replica, answers, *format, found);
  return found;
}

Disagreement ShownByBoth(const Disagreement& first, Disagreement second) {
  std::erase_if(second.not_on_disk, [&](const MissingPart& part) {
    return !std::ranges::binary_search(first.not_on_disk, part.name, {}, &MissingPart::name);
  });
  for (const auto list :
       {&Disagreement::not_registered, &Disagreement::alters, &Disagreement::mutations}) {
    std::erase_if(second.*list, [&](const std::string& name) {
      return !std::ranges::binary_search(first.*list, name);
    });
  }
  return second;
}

bool AgreesInAll(const Disagreement& disagreement) {
  return disagreement.not_on_disk.empty() && disagreement.not_registered.empty() &&
         disagreement.alters.empty() && disagreement.mutations.empty();
}

const Disagreement* FindDisagreement(const Evidence& evidence, std::string_view replica_path) {
  for (const ServerAnswers& answers : evidence.answers) {
    if (!answers.running() || !answers.disagreements) continue;
    const auto found = std::ranges::lower_bound(*answers.disagreements, replica_path, std::less<>(),
                                                &Disagreement::replica);
    if (found != answers.disagreements->end() && found->replica == replica_path) return &*found;
  }
  return nullptr;
}

const MissingPart* FindMissingPart(const Evidence& evidence, std::string_view replica_path,
                                   std::string_view part) {
  const Disagreement* disagreement = FindDisagreement(evidence, replica_path);
  if (disagreement == nullptr) return nullptr;
  const auto found =
      std::ranges::lower_bound(disagreement->not_on_disk, part, std::less<>(), &MissingPart::name);
  return found != disagreement->not_on_disk.end() && found->name == part ? &*found : nullptr;
}

int64_t MajorVersion(const ServerAnswers& answers) {
  return ParseInt(Split(answers.facts.version, '.').front()).value_or(0);
}

}  // namespace zkch
