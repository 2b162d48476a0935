// What coordinates a BACKUP or RESTORE ... ON CLUSTER.
#include "base/text.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

class BackupShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return visited.node.data.empty() && LooksLikeBackup(visited.path, visited.children);
  }

  void Load(const VisitedNode& visited) override {
    const std::string_view name = BaseName(visited.path);
    Backup& backup = backups_.emplace_back(Backup{visited.path, visited.node.stat,
                                                  Lower(name.substr(name.find('-') + 1)),
                                                  name.starts_with("restore-")});
    NoteWrite(backup, visited.node);
    scanner().VisitOtherChildren(visited, BackupLayout());
    for (const std::string& child : visited.children) {
      fetcher().Read(ChildPath(backup.path, child),
                     [&backup](const Node& node) { NoteWrite(backup, node); });
    }
    fetcher().ReadChildren(
        ChildPath(backup.path, "stage"),
        [&backup](const std::string& child, const Node& node) { AddStage(backup, child, node); });
  }

  absl::Status Collect(Cluster& cluster) override {
    cluster.backups = SortedByPath(backups_);
    for (const Backup& backup : cluster.backups) cluster.other_residents.push_back(backup.path);
    return absl::OkStatus();
  }

 private:
  static void NoteWrite(Backup& backup, const Node& node) {
    backup.last_write_ms = std::max(backup.last_write_ms, node.stat.mtime_ms);
  }

  // The name is WHAT|HOST, for some followed by |STAGE.
  static void AddStage(Backup& backup, const std::string& name, const Node& node) {
    NoteWrite(backup, node);
    const std::vector<std::string_view> parts = Split(name, '|');
    backup.failed |= parts[0] == "error";
    if (parts.size() < 2) return;
    auto host = std::ranges::lower_bound(backup.hosts, parts[1], std::less<>(), &Backup::Host::id);
    if (host == backup.hosts.end() || host->id != parts[1]) {
      host = backup.hosts.insert(host, {std::string(parts[1])});
    }
    host->finished |= parts[0] == "finished";
    if (node.stat.ephemeral()) host->sign_of_life = ChildPath(backup.path, "stage/" + name);
  }

  std::deque<Backup> backups_;
};

}  // namespace

std::unique_ptr<Shape> MakeBackupShape(Scanner& scanner) {
  return std::make_unique<BackupShape>(scanner);
}

}  // namespace zkch
