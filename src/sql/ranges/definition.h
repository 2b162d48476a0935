// The inside of a Relation.
#pragma once

#include <unordered_map>

#include "sql/ranges/axis.h"
#include "zkch/sql/select.h"

namespace zkch {

// Never moved, since it points into itself.
struct Relation::Definition {
  enum class Form : uint8_t { kTable, kView, kForward };

  struct Column {
    std::string name;
    ranges_internal::Value sample;
    bool own_zone = false;
    bool computed = false;
  };

  Form form = Form::kTable;
  std::string text;  // The partition key, or the view's query.
  std::optional<SyntaxTree> tree;

  std::vector<Column> columns;
  std::unordered_map<std::string_view, const Column*> by_name;
  std::optional<PartitionColumn> partition;
  ranges_internal::Axis axis;
  bool merges_across_days = false;
  // If the partition column is MATERIALIZED from another: this table with that expression as its
  // key.
  std::optional<Relation> source;

  std::string database;  // Of a view.
  std::vector<ObjectName> targets;
  bool distributed = false;
};

}  // namespace zkch
