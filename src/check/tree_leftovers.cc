// The leftovers of S3Queue, Kafka, KeeperMap and backups.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "check/tree_owners.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr size_t kEntriesExplained = 5;

// Reports one tree: as a whole if no table is known to use it, and otherwise entry by entry.
class TreeReporter {
 public:
  // If `quiet`, what nothing speaks for or against is only noted.
  TreeReporter(const Ownership& ownership, const SharedTree& tree, TreeVerdict verdict, bool quiet,
               Leftovers& out)
      : ownership_(ownership),
        tree_(tree),
        verdict_(std::move(verdict)),
        loss_(LossOf(ownership.cluster(), tree)),
        out_(out) {
    quiet &= tree.engine != SharedTree::Engine::kKafka;
    // Older releases keep no registry.
    unjudged_ =
        quiet && !tree.users_stat && !tree.being_dropped && verdict_.verdict == Verdict::kSuspect;
    for (size_t i = 0; i < tree.users.size(); ++i) {
      if (quiet && verdict_.users[i].unplaced) {
        unjudged_ = true;
      } else if (!InUse(i)) {
        idle_.push_back(i);
      }
      staying_ += verdict_.users[i].verdict == Verdict::kOrphan ? 0 : 1;
    }
  }

  void Run() {
    if (unjudged_ && ownership_.options().AsksAbout(tree_.path))
      out_.unjudged.push_back(tree_.path);
    const bool unused =
        !unjudged_ && idle_.size() == tree_.users.size() && verdict_.verdict != Verdict::kOwned;
    if (unused && (tree_.engine != SharedTree::Engine::kKafka || tree_.users.empty())) {
      AddTree();
      // Without the others, an orphan's entry can still go.
      std::erase_if(idle_, [&](size_t i) {
        return verdict_.verdict == Verdict::kOrphan ||
               verdict_.users[i].verdict != Verdict::kOrphan;
      });
    }
    if (tree_.engine != SharedTree::Engine::kS3Queue) {
      for (const size_t i : idle_) AddEntries({i});
    } else if (!idle_.empty()) {
      AddEntries(idle_);  // They are all in one node.
    }
  }

 private:
  // An idle table shows no life. If its server does, there is no cause to doubt it.
  bool InUse(size_t i) const {
    const UserVerdict& user = verdict_.users[i];
    if (user.verdict == Verdict::kOwned) {
      const bool attached =
          user.item != nullptr && user.item->state == InventoryItem::State::kAttached;
      return tree_.users[i].active() || (attached && tree_.engine != SharedTree::Engine::kKafka);
    }
    return user.verdict == Verdict::kSuspect && !user.unlisted && !user.server_life.empty() &&
           !tree_.users[i].server_uuid.empty();
  }

  Finding Start(const std::string& path, Verdict verdict, std::string summary) const {
    constexpr std::array kKindOfEngine{kAbandonedS3Queue, kInactiveKafkaReplica,
                                       kAbandonedKeeperMap};
    Finding finding{std::string(kKindOfEngine.at(static_cast<size_t>(tree_.engine))), path,
                    verdict == Verdict::kOrphan ? Severity::kWarning : Severity::kInfo, verdict,
                    std::move(summary)};
    finding.group = fmt::format("{} tables", ToString(tree_.engine));
    return finding;
  }

  void AddTree() {
    Finding finding =
        Start(tree_.path, verdict_.verdict,
              fmt::format(fmt::runtime(verdict_.verdict == Verdict::kOrphan
                                           ? "No table uses this {} tree any more."
                                           : "Nothing shows that a table still uses this {} tree."),
                          ToString(tree_.engine)));
    Explain(idle_, finding);
    if (tree_.users.empty()) finding.evidence.push_back(verdict_.reason);
    if (!loss_.empty()) finding.evidence.push_back(loss_);
    if (verdict_.verdict == Verdict::kOrphan) {
      OfferRemoval(idle_, finding);
    } else if (tree_.users.empty()) {
      OfferEvidence(finding);
      finding.otherwise = {{"no table on any server uses it",
                            {Clean(tree_.path, {"--gone-replica", GoneName(tree_)}, true, false)}}};
    } else {
      OfferStatements(idle_, finding);
    }
    Add(std::move(finding), tree_.path);
  }

  void AddEntries(const std::vector<size_t>& entries) {
    const auto count = [&](Verdict verdict) {
      return static_cast<size_t>(std::ranges::count_if(
          entries, [&](size_t i) { return verdict_.users[i].verdict == verdict; }));
    };
    Verdict verdict = count(Verdict::kSuspect) > 0 ? Verdict::kSuspect : Verdict::kOwned;
    if (count(Verdict::kOrphan) > 0) verdict = Verdict::kOrphan;
    const TreeUser& first = tree_.users[entries.front()];
    Finding finding = Start(first.path, verdict, SummaryOfEntries(verdict, count(verdict), first));
    Explain(entries, finding);
    if (tree_.engine == SharedTree::Engine::kKafka && idle_.size() == tree_.users.size()) {
      finding.severity = Severity::kWarning;
      finding.evidence.emplace_back("No replica is active, so nothing reads its topics.");
      if (!loss_.empty() && staying_ <= 1) finding.evidence.push_back(loss_);
    }
    if (verdict == Verdict::kOwned) {
      finding.steps = {ManualStep(Effect::kReads,
                                  "If the table should be in use, check that it is attached, and "
                                  "that its server runs and can reach Keeper.")};
    }
    OfferStatements(entries, finding);
    if (verdict == Verdict::kOrphan) OfferRemoval(entries, finding);
    Add(std::move(finding), verdict_.verdict == Verdict::kOrphan ? tree_.path : first.path);
  }

  std::string SummaryOfEntries(Verdict verdict, size_t count, const TreeUser& first) const {
    if (tree_.engine == SharedTree::Engine::kKafka) {
      return fmt::format("Kafka replica {} is not active.", first.name);
    }
    const char* state = verdict == Verdict::kOwned ? "not attached" : "gone";
    return fmt::format(
        "This {} tree lists {} that {} {}. Such an entry keeps the tree after all other tables are "
        "dropped.",
        ToString(tree_.engine), Count(count, "table"),
        verdict == Verdict::kSuspect ? "may be" : (count == 1 ? "is" : "are"), state);
  }

  void Explain(const std::vector<size_t>& entries, Finding& finding) const {
    for (size_t n = 0; n < std::min(entries.size(), kEntriesExplained); ++n) {
      const std::string& reason = verdict_.users[entries[n]].reason;
      finding.evidence.push_back(
          tree_.engine == SharedTree::Engine::kKafka
              ? reason
              : fmt::format("For the {}: {}", UserLabel(tree_, tree_.users[entries[n]]), reason));
    }
    if (entries.size() > kEntriesExplained) {
      finding.evidence.push_back(fmt::format("And {} more.", entries.size() - kEntriesExplained));
    }
  }

  RemedyStep Clean(const std::string& path, const std::vector<std::string>& statement,
                   bool whole_tree, bool owner_alive) const {
    const bool loses = whole_tree && !loss_.empty();
    const std::string& target = whole_tree ? tree_.path : path;
    std::vector<std::string> words{"zkch", "clean", target};
    words.insert(words.end(), statement.begin(), statement.end());
    if (loses) words.insert(words.end(), {"--accept", "data-loss"});
    if (owner_alive) words.insert(words.end(), {"--accept", "owner-alive"});
    return ZkchStep(ownership_.options(), loses ? Effect::kLosesData : Effect::kChanges,
                    WithEvidenceOn(ownership_.options(), &tree_, target, std::move(words)));
  }

  bool OrphanOfLiveServer(size_t i) const {
    const UserVerdict& user = verdict_.users[i];
    return user.verdict == Verdict::kOrphan && !user.cleared && !user.server_life.empty();
  }

  void OfferRemoval(const std::vector<size_t>& entries, Finding& finding) const {
    const RemedyStep step =
        Clean(finding.path, {}, verdict_.verdict == Verdict::kOrphan,
              std::ranges::any_of(entries, [&](size_t i) { return OrphanOfLiveServer(i); }));
    if (step.effect != Effect::kLosesData) {
      finding.steps = {step};
      return;
    }
    finding.steps = {ManualStep(
        Effect::kReads, tree_.being_dropped
                            ? "To keep what it holds, save it with zkch dump. A CREATE "
                              "at this path would finish the drop."
                            : "To keep what it holds, create a table at this path with the same "
                              "columns and defaults, and check that it has taken the tree over. A "
                              "KeeperMap has them in "
                              "its `metadata` node, and its argument leaves out the server's "
                              "keeper_map_path_prefix.")};
    finding.otherwise = {{"nothing that it holds is needed", {step}}};
  }

  void OfferEvidence(Finding& finding) const {
    finding.steps = {ManualStep(
        Effect::kReads,
        ownership_.options().evidence.inventories.empty()
            ? "Add --clickhouse URL, or an --inventory for each server, to see which tables use it."
            : "If a server that has the table is only stopped, start it.")};
  }

  // One statement to a command: pasting must not vouch for several servers at once.
  void OfferStatements(const std::vector<size_t>& entries, Finding& finding) const {
    for (const size_t i : entries) {
      const UserVerdict& verdict = verdict_.users[i];
      if (verdict.verdict != Verdict::kSuspect) continue;
      if (verdict.held) {
        finding.steps = {ManualStep(
            Effect::kReads, "Its entries stay for the reason above. Look into that first.")};
        continue;
      }
      if (finding.otherwise.size() == kEntriesExplained) break;
      OfferEvidence(finding);
      const TreeUser& user = tree_.users[i];
      const bool last = staying_ == 1 && verdict_.verdict != Verdict::kOwned;
      const bool alive = !verdict.server_life.empty();
      if (!user.server_uuid.empty() && !alive && !verdict.unlisted) {
        finding.otherwise.push_back(
            {fmt::format("server {}{} will never return", user.server_uuid,
                         user.host.empty() ? "" : " on " + user.host),
             {Clean(user.path, {"--gone-host", user.server_uuid}, last, false)}});
      } else {
        finding.otherwise.push_back(
            {fmt::format("no server has the {}, attached or detached", UserLabel(tree_, user)),
             {Clean(user.path, {"--gone-replica", GoneName(tree_, user)}, last, alive)}});
      }
    }
  }

  void Add(Finding finding, const std::string& removed) {
    HoldBack(ownership_, FindObstacle(ownership_.cluster(), removed), finding, out_);
    out_.findings.push_back(std::move(finding));
  }

  const Ownership& ownership_;
  const SharedTree& tree_;
  const TreeVerdict verdict_;
  const std::string loss_;
  Leftovers& out_;
  std::vector<size_t> idle_;  // The entries that are not known to be in use.
  size_t staying_ = 0;        // How many entries are not orphans.
  bool unjudged_ = false;
};

bool AnythingLives(const Ownership& ownership) {
  return std::ranges::any_of(ownership.servers().all(), &Server::alive) ||
         std::ranges::any_of(SharedTrees(ownership.cluster()), [](const SharedTree* tree) {
           return std::ranges::any_of(tree->users, &TreeUser::active);
         });
}

void AddBackup(const Ownership& ownership, const Backup& backup, const BackupVerdict& verdict,
               Leftovers& out) {
  if (verdict.verdict == Verdict::kOwned) return;
  Finding finding{std::string(kAbandonedBackup),
                  backup.path,
                  Severity::kInfo,
                  verdict.verdict,
                  fmt::format("No server is working on this {} ... ON CLUSTER.",
                              backup.restore ? "RESTORE" : "BACKUP"),
                  {verdict.reason}};
  finding.group = "Backups";
  if (verdict.verdict == Verdict::kOrphan) {
    finding.evidence.emplace_back(
        backup.restore ? "These nodes only coordinated it. Its tables may be restored in part."
                       : "These nodes only coordinated it. Its files may be incomplete.");
    finding.steps = {ZkchStep(
        ownership.options(), Effect::kChanges,
        WithEvidenceOn(ownership.options(), nullptr, backup.path, {"zkch", "clean", backup.path}))};
  } else {
    finding.steps = {ManualStep(Effect::kReads, "Look again later.")};
  }
  HoldBack(ownership, FindObstacle(ownership.cluster(), backup.path), finding, out);
  out.findings.push_back(std::move(finding));
}

}  // namespace

void FindTreeLeftovers(const Ownership& ownership, Leftovers& out) {
  const TreeOwners owners(ownership);
  const CheckOptions& options = ownership.options();
  // A healthy cluster must have no findings, though its idle tables show no life.
  const bool quiet =
      AnythingLives(ownership) && options.evidence.inventories.empty() && !options.include_owned;
  for (const SharedTree* tree : SharedTrees(ownership.cluster())) {
    const bool named = std::ranges::any_of(
        options.paths, [&](const std::string& path) { return IsAtOrUnder(path, tree->path); });
    TreeReporter(ownership, *tree, owners.VerdictOn(*tree), quiet && !named, out).Run();
  }
  for (const Backup& backup : ownership.cluster().backups) {
    AddBackup(ownership, backup, owners.VerdictOn(backup), out);
  }
}

std::vector<std::string> TreesToInspect(const Ownership& ownership) {
  const TreeOwners owners(ownership);
  std::vector<std::string> paths;
  for (const SharedTree* tree : SharedTrees(ownership.cluster())) {
    if (!ownership.options().AsksAbout(tree->path)) continue;
    const TreeVerdict verdict = owners.VerdictOn(*tree);
    if (verdict.verdict == Verdict::kOrphan) {
      paths.push_back(tree->path);
    } else if (tree->engine != SharedTree::Engine::kS3Queue) {
      for (size_t i = 0; i < tree->users.size(); ++i) {
        if (verdict.users[i].verdict == Verdict::kOrphan) paths.push_back(tree->users[i].path);
      }
    }
  }
  for (const Backup& backup : ownership.cluster().backups) {
    if (ownership.options().AsksAbout(backup.path) &&
        owners.VerdictOn(backup).verdict == Verdict::kOrphan) {
      paths.push_back(backup.path);
    }
  }
  return paths;
}

}  // namespace zkch
