#include "zkch/keeper/memory_tree.h"

#include <absl/time/clock.h>

#include <algorithm>

#include <deque>

#include "base/status.h"
#include "keeper/errors.h"
#include "zkch/keeper/path.h"

namespace zkch {

namespace {

// Finds entries while the tree does not change. The paths of a batch mostly follow each other, so
// at each level it tries the last one's entry, and the next, before it searches.
template <typename Entry>
class EntryCursor {
 public:
  explicit EntryCursor(const Entry& root) : root_(root) {}

  absl::StatusOr<const Entry*> Readable(const std::string& path) {
    ZKCH_RETURN_IF_ERROR(ValidatePath(path));
    const Entry* entry = &root_;
    for (size_t start = 1, level = 0; start < path.size(); ++level) {
      const size_t end = std::min(path.find('/', start), path.size());
      entry = Child(*entry, level, std::string_view(path).substr(start, end - start));
      if (entry == nullptr) return NoSuchNode(path);
      start = end + 1;
    }
    ZKCH_RETURN_IF_ERROR(entry->error);
    return entry;
  }

 private:
  const Entry* Child(const Entry& parent, size_t level, std::string_view name) {
    const auto none = parent.children.end();
    auto child = none;
    if (level < last_.size()) {
      if (last_[level]->first == name) return &last_[level]->second;
      child = std::next(last_[level]);
      last_.resize(level);
    }
    if (child == none || child->first != name) child = parent.children.find(name);
    if (child == none) return nullptr;
    last_.push_back(child);
    return &child->second;
  }

  const Entry& root_;
  std::vector<typename decltype(Entry::children)::const_iterator> last_;
};

}  // namespace

// Enough to take one operation back.
struct MemoryTree::Change {
  const Operation* operation;
  NodeStat parent_stat;
  Entry before;  // Never with children.
};

MemoryTree::Entry* MemoryTree::Lookup(std::string_view path) {
  Entry* entry = &root_;
  for (size_t start = 1; start < path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    const auto child = entry->children.find(path.substr(start, end - start));
    if (child == entry->children.end()) return nullptr;
    entry = &child->second;
    start = end + 1;
  }
  return entry;
}

absl::StatusOr<const MemoryTree::Entry*> MemoryTree::Readable(const std::string& path) {
  return EntryCursor(root_).Readable(path);
}

std::vector<absl::StatusOr<Node>> MemoryTree::Read(Paths paths) {
  const std::lock_guard lock(mutex_);
  EntryCursor cursor(root_);
  return ForEachPath<Node>(paths, [&](const std::string& path) -> absl::StatusOr<Node> {
    ZKCH_ASSIGN_OR_RETURN(const Entry* entry, cursor.Readable(path));
    Node node = entry->node;
    node.stat.num_children = static_cast<int32_t>(entry->children.size());
    return node;
  });
}

std::vector<absl::StatusOr<Names>> MemoryTree::List(Paths paths) {
  const std::lock_guard lock(mutex_);
  EntryCursor cursor(root_);
  return ForEachPath<Names>(paths, [&](const std::string& path) -> absl::StatusOr<Names> {
    ZKCH_ASSIGN_OR_RETURN(const Entry* entry, cursor.Readable(path));
    Names names;
    names.reserve(entry->children.size());
    for (const auto& child : entry->children) names.push_back(child.first);
    return names;
  });
}

std::vector<absl::StatusOr<Acl>> MemoryTree::ReadAcl(Paths paths) {
  const std::lock_guard lock(mutex_);
  return ForEachPath<Acl>(paths, [&](const std::string& path) -> absl::StatusOr<Acl> {
    ZKCH_ASSIGN_OR_RETURN(const Entry* entry, Readable(path));
    return entry->acl.entries;
  });
}

NodeAcl MemoryTree::RecordedAcl(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<const Entry*> entry = Readable(path);
  return entry.ok() ? (*entry)->acl : NodeAcl{{}, NodeAcl::State::kNotRecorded};
}

absl::StatusOr<TreeOrigin> MemoryTree::Origin() {
  const absl::StatusOr<TreeOrigin> by_nodes = TreeWriter::Origin();
  const std::lock_guard lock(mutex_);
  TreeOrigin origin = origin_;
  if (origin.server == ServerKind::kUnknown && by_nodes.ok()) origin.server = by_nodes->server;
  return origin;
}

absl::Time MemoryTree::Now() const {
  const std::lock_guard lock(mutex_);
  return now_.value_or(absl::Now());
}

std::string MemoryTree::chroot() const {
  const std::lock_guard lock(mutex_);
  return chroot_;
}

absl::StatusOr<SessionInfo> MemoryTree::Sync() {
  const std::lock_guard lock(mutex_);
  return SessionInfo{session_, absl::ZeroDuration()};
}

std::vector<CommitResult> MemoryTree::Commit(absl::Span<const Transaction> transactions) {
  const std::lock_guard lock(mutex_);
  std::vector<CommitResult> results;
  for (const Transaction& transaction : transactions) results.push_back(Apply(transaction));
  return results;
}

CommitResult MemoryTree::CommitAs(int64_t session, const Transaction& transaction) {
  const std::lock_guard lock(mutex_);
  std::swap(session_, session);
  CommitResult result = Apply(transaction);
  session_ = session;
  return result;
}

CommitResult MemoryTree::Apply(const Transaction& transaction) {
  if (std::optional<CommitResult> early = DecideLocally(transaction, session_)) return *early;
  ++zxid_;
  std::vector<Change> changes;
  std::deque<Operation> numbered;  // `changes` points into it.
  for (const Operation& given : transaction.operations()) {
    const Entry* counter = given.sequential ? Lookup(ParentPath(given.path)) : nullptr;
    if (counter != nullptr) {
      NodeStat stat = counter->node.stat;
      stat.num_children = static_cast<int32_t>(counter->children.size());
      numbered.emplace_back(given).path += fmt::format("{:010}", stat.next_sequence());
    }
    const Operation& operation = counter != nullptr ? numbered.back() : given;
    const CommitResult::Outcome outcome = Apply(operation, changes);
    if (outcome == CommitResult::Outcome::kApplied) continue;
    for (; !changes.empty(); changes.pop_back()) {
      Change& change = changes.back();
      const std::string& path = change.operation->path;
      if (change.operation->type == Operation::Type::kSet) {
        Lookup(path)->node = std::move(change.before.node);
        continue;
      }
      Entry* parent = Lookup(ParentPath(path));
      parent->node.stat = change.parent_stat;
      if (change.operation->type == Operation::Type::kCreate) {
        parent->children.erase(std::string(BaseName(path)));
      } else {
        parent->children.emplace(BaseName(path), std::move(change.before));
      }
    }
    return {outcome, operation.path};
  }
  return {CommitResult::Outcome::kApplied};
}

CommitResult::Outcome MemoryTree::Apply(const Operation& operation, std::vector<Change>& changes) {
  using enum CommitResult::Outcome;
  Entry* parent = Lookup(ParentPath(operation.path));
  Entry* entry = Lookup(operation.path);
  if (parent == nullptr) return kNoNode;
  const int64_t now_ms = absl::ToUnixMillis(now_.value_or(absl::Now()));
  Change change{&operation, parent->node.stat, {}};

  if (operation.type == Operation::Type::kCreate) {
    if (entry != nullptr) return kNodeExists;
    if (parent->node.stat.ephemeral()) return kInvalid;
    const int64_t owner = operation.ephemeral ? session_ : 0;
    parent->children.emplace(
        BaseName(operation.path),
        Entry{{operation.data, {zxid_, zxid_, zxid_, now_ms, now_ms, owner}}, {operation.acl}});
    if (parent->node.stat.has_stored_sequence()) ++parent->node.stat.stored_sequence;
  } else {
    if (entry == nullptr) return kNoNode;
    NodeStat& stat = entry->node.stat;
    if (operation.version != kAnyVersion && operation.version != stat.version) return kBadVersion;
    if (operation.type == Operation::Type::kCheck) return kApplied;
    if (operation.type == Operation::Type::kSet) {
      change.before.node = entry->node;
      changes.push_back(std::move(change));
      entry->node.data = operation.data;
      ++stat.version;
      stat.mzxid = zxid_;
      stat.mtime_ms = now_ms;
      return kApplied;
    }
    if (entry == &root_) return kInvalid;
    if (!entry->children.empty()) return kNotEmpty;
    change.before = std::move(*entry);
    parent->children.erase(std::string(BaseName(operation.path)));
  }
  ++parent->node.stat.cversion;
  parent->node.stat.pzxid = zxid_;
  changes.push_back(std::move(change));
  return kApplied;
}

absl::Status MemoryTree::Insert(const std::string& path, Node node) {
  return Insert(path, std::move(node), {});
}

absl::Status MemoryTree::Insert(const std::string& path, Node node, NodeAcl acl) {
  ZKCH_RETURN_IF_ERROR(ValidatePath(path));
  const std::lock_guard lock(mutex_);
  const int64_t czxid = node.stat.czxid;
  zxid_ = std::max({zxid_, czxid, node.stat.mzxid, node.stat.pzxid});
  node.stat.pzxid = std::max(node.stat.pzxid, czxid);
  if (path == "/") {
    root_.node = std::move(node);
    root_.acl = std::move(acl);
    return absl::OkStatus();
  }
  Entry* parent = Lookup(ParentPath(path));
  if (parent == nullptr) return Error(absl::StatusCode::kNotFound, "{} has no parent", path);
  if (!parent->children.emplace(BaseName(path), Entry{std::move(node), std::move(acl)}).second) {
    return Error(absl::StatusCode::kAlreadyExists, "{} is there already", path);
  }
  parent->node.stat.pzxid = std::max(parent->node.stat.pzxid, czxid);
  return absl::OkStatus();
}

void MemoryTree::SetChildVersion(const std::string& path, int32_t cversion) {
  const std::lock_guard lock(mutex_);
  if (Entry* entry = Lookup(path)) entry->node.stat.cversion = cversion;
}

void MemoryTree::SetOrigin(TreeOrigin origin) {
  const std::lock_guard lock(mutex_);
  origin_ = std::move(origin);
}

void MemoryTree::SetUnreadable(const std::string& path, absl::Status error) {
  const std::lock_guard lock(mutex_);
  if (Entry* entry = Lookup(path)) entry->error = std::move(error);
}

void MemoryTree::SetNow(absl::Time now) {
  const std::lock_guard lock(mutex_);
  now_ = now;
}

void MemoryTree::SetChroot(std::string chroot) {
  const std::lock_guard lock(mutex_);
  chroot_ = std::move(chroot);
}

void MemoryTree::ExpireSession(int64_t session) {
  const std::lock_guard lock(mutex_);
  ++zxid_;
  for (std::vector<Entry*> pending{&root_}; !pending.empty();) {
    Entry* entry = pending.back();
    pending.pop_back();
    const size_t removed = std::erase_if(entry->children, [&](const auto& child) {
      return child.second.node.stat.ephemeral() &&
             child.second.node.stat.ephemeral_owner == session;
    });
    entry->node.stat.cversion += static_cast<int32_t>(removed);
    if (removed > 0) entry->node.stat.pzxid = zxid_;
    for (auto& child : entry->children) pending.push_back(&child.second);
  }
  if (session == session_) ++session_;
}

}  // namespace zkch
