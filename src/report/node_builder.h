#pragma once

#include <concepts>
#include <optional>

#include "zkch/report/node.h"
#include "zkch/sql/secrets.h"

namespace zkch {

// The only way into a DecodedNode, so that no text gets there unmasked.
class NodeBuilder {
 public:
  NodeBuilder(std::string_view kind, std::string_view task_query)
      : node_{.kind = std::string(kind)}, task_query_(task_query) {}

  void Add(std::string_view name, std::string_view text) {
    if (!text.empty()) Push(name, Mask(text));
  }
  void Add(std::string_view name, std::vector<std::string> items) {
    for (std::string& item : items) item = Mask(item);
    if (!items.empty()) Push(name, std::move(items));
  }
  template <std::integral Int>
  void Add(std::string_view name, Int number) {
    if constexpr (std::same_as<Int, bool> || std::same_as<Int, uint64_t>) {
      Push(name, number);
    } else {
      Push(name, static_cast<int64_t>(number));
    }
  }
  template <std::integral Int>
  void AddIfSet(std::string_view name, Int number) {
    if (number != Int{}) Add(name, number);
  }

  DecodedNode Build(std::string_view not_understood = {}) && {
    node_.not_understood = Mask(not_understood);
    return std::move(node_);
  }

 private:
  void Push(std::string_view name, DecodedField::Value value) {
    node_.fields.push_back({std::string(name), std::move(value)});
  }

  std::string Mask(std::string_view text) const {
    return task_query_.empty() ? MaskSecrets(text) : MaskSecretsOf(task_query_, text);
  }

  DecodedNode node_;
  std::string_view task_query_;
};

// For the nodes of S3Queue, Kafka, KeeperMap, backups, refreshable views and cluster-wide objects.
std::optional<DecodedNode> DecodeOtherNode(std::string_view path, std::string_view value);

}  // namespace zkch
