#include "zkch/keeper/reader.h"

namespace zkch {

std::vector<absl::StatusOr<NameList>> TreeReader::ListPacked(Paths paths) {
  std::vector<absl::StatusOr<NameList>> lists;
  for (const absl::StatusOr<Names>& names : ListSome(paths)) {
    if (names.ok()) {
      lists.emplace_back(NameList(*names));
    } else {
      lists.emplace_back(names.status());
    }
  }
  return lists;
}

absl::StatusOr<Node> TreeReader::ReadOne(const std::string& path) {
  return std::move(Read({&path, 1}).front());
}

absl::StatusOr<Names> TreeReader::ListOne(const std::string& path) {
  return std::move(List({&path, 1}).front());
}

absl::StatusOr<std::optional<Node>> TreeReader::Find(const std::string& path) {
  absl::StatusOr<Node> node = ReadOne(path);
  if (node.ok()) return std::optional(*std::move(node));
  if (absl::IsNotFound(node.status())) return std::optional<Node>();
  return node.status();
}

}  // namespace zkch
