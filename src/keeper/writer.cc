#include "zkch/keeper/writer.h"

namespace zkch {

absl::StatusOr<TreeOrigin> TreeWriter::Origin() {
  if (!chroot().empty()) return TreeOrigin{};
  // A Keeper that was converted from ZooKeeper may have both.
  const std::vector<absl::StatusOr<Node>> marks = Read({"/keeper/api_version", "/zookeeper/quota"});
  const auto exists = [](const absl::StatusOr<Node>& mark) {
    return mark.ok() || absl::IsPermissionDenied(mark.status());
  };
  for (const absl::StatusOr<Node>& mark : marks) {
    if (!exists(mark) && !absl::IsNotFound(mark.status())) return mark.status();
  }
  if (exists(marks[0])) return TreeOrigin{ServerKind::kKeeper};
  return TreeOrigin{exists(marks[1]) ? ServerKind::kZooKeeper : ServerKind::kUnknown};
}

}  // namespace zkch
