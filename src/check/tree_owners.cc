#include "check/tree_owners.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/refusals.h"
#include "check/tree_claims.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {

class TreeOwners::Judge {
 public:
  explicit Judge(const Ownership& ownership)
      : cluster_(ownership.cluster()),
        options_(ownership.options()),
        uuids_(ownership),
        claims_(ownership, uuids_),
        gone_names_(options_.evidence.gone_replicas.begin(),
                    options_.evidence.gone_replicas.end()) {
    if (const Gap* gap = cluster_.FindGapHidingLife()) blind_spot_ = *gap;
    if (cluster_.backups.empty()) return;
    for (const DdlQueue& queue : cluster_.queues) {
      for (const DdlTask& task : queue.tasks) {
        if (task.entry && !task.executing.empty())
          running_tasks_.emplace_back(task.path, task.entry->query);
      }
    }
  }

  TreeVerdict OnTree(const SharedTree& tree) const {
    const std::vector<const TreeClaims::Claim*> at_path = claims_.AtPathOf(tree);
    const TreeClaims::Claim* claim =
        at_path.empty() ? claims_.WithUuid(Lower(BaseName(tree.path))) : at_path.front();
    TreeVerdict result;
    for (const TreeUser& user : tree.users) {
      result.users.push_back(OnUser(tree, user, at_path));
      if (claim == nullptr) claim = claims_.WithUuid(user.table_uuid);
    }
    const auto owned = std::ranges::find(result.users, Verdict::kOwned, &UserVerdict::verdict);
    const bool all_gone = std::ranges::count(result.users, Verdict::kOrphan,
                                             &UserVerdict::verdict) == std::ssize(result.users);
    if (owned != result.users.end()) {
      result = {Verdict::kOwned, owned->reason, std::move(result.users)};
    } else if (claim != nullptr) {
      result = {Verdict::kOwned, claim->Describe(), std::move(result.users)};
      // One of the entries is probably that table's, and the last one keeps the tree.
      if (all_gone) HoldAll(result, "But a table may still use the tree. " + result.reason);
    } else if (tree.users.empty()) {
      OnTreeWithoutUsers(tree, result);
    } else if (all_gone) {
      result = {Verdict::kOrphan, "No table that used it is left.", std::move(result.users)};
    } else {
      result.reason = "A server that is only stopped or idle may still use it.";
    }
    if (const std::string gap = GapAbout(tree.path); !gap.empty()) {
      HoldAll(result, gap);
      if (result.verdict == Verdict::kOrphan) result = {Verdict::kSuspect, gap, result.users};
    }
    return result;
  }

  std::vector<LockVerdict> OnLocks(const S3Queue& queue) const {
    std::vector<LockVerdict> verdicts;
    if (queue.locks.empty()) return verdicts;
    const TreeVerdict tree = OnTree(queue);
    // By machine; and all of them under "", for locks that name none.
    std::map<std::string, std::vector<size_t>> readers;
    for (size_t i = 0; i < queue.users.size(); ++i) {
      readers[Lower(queue.users[i].host)].push_back(i);
      readers[""].push_back(i);
    }
    const std::string gap = GapAbout(queue.path);
    for (const S3QueueLock& lock : queue.locks) {
      LockVerdict& verdict =
          verdicts.emplace_back(OnLock(queue, tree, readers[Lower(lock.host)], lock));
      if (verdict.state == LockVerdict::State::kStale && !gap.empty()) {
        verdict = {LockVerdict::State::kUnproven, gap};
      }
    }
    return verdicts;
  }

  BackupVerdict OnBackup(const Backup& backup) const {
    for (const Backup::Host& host : backup.hosts) {
      if (host.sign_of_life.empty()) continue;
      return {Verdict::kOwned, fmt::format("A participant is alive ({}).", host.sign_of_life)};
    }
    for (const auto& [path, query] : running_tasks_) {
      if (query.find(backup.uuid) == std::string::npos) continue;
      return {Verdict::kOwned, fmt::format("A host is executing its task, {}.", path)};
    }
    if (std::string gap = GapAbout(backup.path); !gap.empty()) return {Verdict::kSuspect, gap};
    const absl::Duration idle = cluster_.Age(backup.last_write_ms);
    if (idle < options_.min_age) {
      return {Verdict::kSuspect,
              fmt::format("No participant is alive, but its last write was only {} ago, so one may "
                          "be reconnecting.",
                          FormatAge(idle))};
    }
    return {Verdict::kOrphan, fmt::format("No participant is alive, and its last write was {} ago.",
                                          FormatAge(idle))};
  }

  std::vector<Refusal> Contradictions() const {
    std::map<std::string, Refusal> by_statement;
    for (const SharedTree* tree : SharedTrees(cluster_)) {
      const std::vector<const TreeClaims::Claim*> at_path = claims_.AtPathOf(*tree);
      for (const TreeUser& user : tree->users) {
        const std::optional<ServerName> by_uuid = uuids_.Gone(user.server_uuid);
        const std::optional<ServerName> host = by_uuid ? by_uuid : GoneMachine(user);
        if (!host && !NamedGone(*tree, user)) continue;
        const std::string stated = host ? ToString(*host) : UserLabel(*tree, user);
        const std::string life = by_uuid ? uuids_.LifeOf(user.server_uuid) : user.sign_of_life;
        if (!life.empty()) {
          by_statement.try_emplace(
              stated,
              MakeRefusal(host ? refusal::kServerAlive : refusal::kReplicaActive, life,
                          fmt::format("{} {} is stated gone, but this shows that it is alive.",
                                      host ? "The server" : "The", stated)));
        } else if (const TreeClaims::Claim* claim = claims_.OnUser(*tree, user, at_path)) {
          // Another server's table of the same UUID protects the entry, but disproves nothing.
          if (host && claim->server_uuid != user.server_uuid &&
              !NamesServer(*host, claim->owner->server, options_.evidence.aliases)) {
            continue;
          }
          by_statement.try_emplace(
              stated, MakeRefusal(refusal::kClaimed, user.path,
                                  fmt::format("The {} is stated gone, but: {}",
                                              UserLabel(*tree, user), claim->Describe())));
        }
      }
    }
    std::vector<Refusal> refusals;
    refusals.reserve(by_statement.size());
    for (auto& [stated, refusal] : by_statement) refusals.push_back(std::move(refusal));
    return refusals;
  }

 private:
  static void HoldAll(TreeVerdict& tree, const std::string& why) {
    for (UserVerdict& user : tree.users) {
      if (user.verdict != Verdict::kOrphan) continue;
      user = {.reason = fmt::format("{} {}", user.reason, why),
              .server_life = user.server_life,
              .held = true};
    }
  }

  // Empty if no gap bears on the tree.
  std::string GapAbout(const std::string& path) const {
    const Gap* gap = cluster_.FindGapIn(path);
    if (gap == nullptr && blind_spot_) gap = &*blind_spot_;
    if (gap == nullptr) return "";
    return fmt::format("A sign of life may be in {}: {}.", gap->path, gap->reason);
  }

  bool NamedGone(const SharedTree& tree, const TreeUser& user) const {
    return !gone_names_.empty() && options_.Covers(user.path) &&
           std::ranges::any_of(GoneNames(tree, user),
                               [&](const std::string& name) { return gone_names_.contains(name); });
  }

  std::optional<ServerName> GoneMachine(const TreeUser& user) const {
    if (user.host.empty()) return std::nullopt;
    const std::optional<ServerName>& gone = uuids_.MachineNamed(user.host).gone;
    if (!gone || !gone->port || user.server_uuid.empty()) return gone;
    // The machine may also run a server that has no replicas, and so no port in the tree.
    const auto is_named = [&](const ServerName& server) {
      return NamesServer(*gone, server, options_.evidence.aliases);
    };
    return std::ranges::any_of(uuids_.ServersWith(user.server_uuid), is_named) ? gone
                                                                               : std::nullopt;
  }

  void OnTreeWithoutUsers(const SharedTree& tree, TreeVerdict& result) const {
    if (!gone_names_.contains(GoneName(tree)) || !options_.Covers(tree.path)) {
      result.reason = tree.being_dropped ? "ClickHouse began to drop it, and did not finish."
                                         : "Nothing in Keeper says who uses it.";
    } else if (cluster_.Age(tree.stat.ctime_ms) < options_.min_age) {
      result.reason = "It is younger than --min-age, so its CREATE may be under way.";
    } else {
      result = {Verdict::kOrphan, "Its tables are stated gone."};
    }
  }

  UserVerdict OnUser(const SharedTree& tree, const TreeUser& user,
                     const std::vector<const TreeClaims::Claim*>& at_path) const {
    if (user.active()) {
      return {.verdict = Verdict::kOwned,
              .reason = fmt::format("It is in use ({}).", user.sign_of_life),
              .server_life = user.sign_of_life};
    }
    static const ServerUuids::Machine unnamed;
    const ServerUuids::Machine& machine =
        user.host.empty() ? unnamed : uuids_.MachineNamed(user.host);
    const std::string uuid_life = uuids_.LifeOf(user.server_uuid);
    UserVerdict result{.server_life = uuid_life};
    // A live server of that name with another UUID is a reinstalled one, or a neighbour.
    if (uuid_life.empty() && (user.server_uuid.empty() || machine.anonymous)) {
      result.server_life = machine.life;
    }
    const auto decide = [&](Verdict verdict, std::string reason) {
      result.verdict = verdict;
      result.reason = std::move(reason);
      return result;
    };
    if (const TreeClaims::Claim* claim = claims_.OnUser(tree, user, at_path)) {
      result.item = claim->item;
      return decide(Verdict::kOwned, claim->Describe());
    }
    if (uuid_life.empty()) {
      result.gone_host = uuids_.Gone(user.server_uuid);
      if (result.gone_host) result.server_life.clear();
      if (!result.gone_host && machine.life.empty()) result.gone_host = GoneMachine(user);
    }
    if (result.gone_host) {
      return decide(Verdict::kOrphan, ToString(*result.gone_host) + " is stated gone.");
    }
    const std::optional<TreeClaims::Absence> absence = claims_.AbsenceOf(tree, user);
    const std::string lacks =
        absence ? fmt::format("The inventory of {} lacks it", ToString(absence->owner->server))
                : "";
    result.cleared = absence && absence->doubt.empty();
    if (result.cleared) return decide(Verdict::kOrphan, lacks + ".");
    if (NamedGone(tree, user)) return decide(Verdict::kOrphan, "It is stated gone.");
    if (absence) {
      result.unlisted = true;
      return decide(Verdict::kSuspect, fmt::format("{}, but {}.", lacks, absence->doubt));
    }
    result.unplaced = user.server_uuid.empty() && !(machine.known && machine.life.empty());
    return decide(Verdict::kSuspect, WhyInDoubt(user, uuid_life, machine));
  }

  std::string WhyInDoubt(const TreeUser& user, const std::string& uuid_life,
                         const ServerUuids::Machine& machine) const {
    if (!uuid_life.empty()) return fmt::format("Its server is alive ({}).", uuid_life);
    if (!machine.life.empty()) {
      return fmt::format("A server on that machine, or on one of a like name, is alive ({}).",
                         machine.life);
    }
    if (user.server_uuid.empty()) {
      return user.host.empty()
                 ? "Nothing in Keeper says which server has it."
                 : "Its machine shows no sign of life, but may only be stopped or idle.";
    }
    const std::vector<ServerName>& servers = uuids_.ServersWith(user.server_uuid);
    return fmt::format(
        "No server with that UUID shows a sign of life, but it may only be stopped or idle.{}",
        servers.empty() ? ""
                        : fmt::format(" It created replicas of {}.", ToString(servers.front())));
  }

  bool StartedAfter(const TreeUser& user, const S3QueueLock& lock) const {
    return std::ranges::any_of(options_.evidence.answers, [&](const ServerAnswers& answers) {
      const ServerFacts& facts = answers.facts;
      return answers.running() && !user.server_uuid.empty() && facts.uuid == user.server_uuid &&
             facts.host_name == user.host &&
             absl::Seconds(facts.uptime_s) + absl::Minutes(1) < cluster_.Age(lock.stat.mtime_ms);
    });
  }

  LockVerdict OnLock(const S3Queue& queue, const TreeVerdict& tree,
                     const std::vector<size_t>& readers, const S3QueueLock& lock) const {
    using enum LockVerdict::State;
    if (lock.stat.ephemeral() || cluster_.Age(lock.stat.mtime_ms) < options_.stuck_after) {
      return {kInUse, "It is in use."};
    }
    if (readers.empty()) {
      const ServerUuids::Machine& machine = uuids_.MachineNamed(lock.host);
      if (machine.gone && machine.life.empty()) {
        return {kStale, ToString(*machine.gone) + " is stated gone."};
      }
      // Its entry has been removed, and ClickHouse adds the entry before it reads.
      if (queue.users_stat && !lock.host.empty() && machine.life.empty()) {
        return {kStale, fmt::format("No table on {} uses the queue any more.", lock.host)};
      }
      return {kUnproven, "The registry lists no table that can have taken it."};
    }
    LockVerdict verdict{kStale,
                        "Each reader that can have taken it is gone, or was restarted since."};
    for (const size_t i : readers) {
      const TreeUser& user = queue.users[i];
      if (tree.users[i].verdict == Verdict::kOrphan || StartedAfter(user, lock)) continue;
      if (user.active() && user.life_stat.czxid <= lock.stat.mzxid) {
        return {kMayBeHeld, fmt::format("The {} has been reading since before it was taken.",
                                        UserLabel(queue, user))};
      }
      // An idle thread removes the table's node and makes it anew, while another is still reading.
      verdict = {kUnproven, fmt::format("The {} {}, but one of its threads may still hold it.",
                                        UserLabel(queue, user),
                                        user.active() ? "has registered anew since"
                                                      : "does not show that it is reading")};
    }
    return verdict;
  }

  const Cluster& cluster_;
  const CheckOptions& options_;
  ServerUuids uuids_;
  TreeClaims claims_;
  std::set<std::string> gone_names_;
  std::optional<Gap> blind_spot_;
  std::vector<std::pair<std::string, std::string>> running_tasks_;  // Paths and queries.
};

TreeOwners::TreeOwners(const Ownership& ownership) : judge_(std::make_unique<Judge>(ownership)) {}
TreeOwners::~TreeOwners() = default;

TreeVerdict TreeOwners::VerdictOn(const SharedTree& tree) const { return judge_->OnTree(tree); }

std::vector<LockVerdict> TreeOwners::VerdictsOnLocks(const S3Queue& queue) const {
  return judge_->OnLocks(queue);
}

BackupVerdict TreeOwners::VerdictOn(const Backup& backup) const { return judge_->OnBackup(backup); }

std::vector<Refusal> TreeOwners::Contradictions() const { return judge_->Contradictions(); }

}  // namespace zkch
