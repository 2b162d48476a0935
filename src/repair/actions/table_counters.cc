#include "repair/actions/table_counters.h"

#include <algorithm>

#include "check/block_counters.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// `Item` is a name, a stat and a parsed value. What does not parse names no block.
template <typename Item, typename Parse>
std::vector<Item> ParseSavedChildren(const SavedNodes& nodes, const std::string& directory,
                                     Parse parse) {
  std::vector<Item> items;
  for (const std::string_view name : SavedChildren(nodes, directory)) {
    const Node& node = nodes.at(ChildPath(directory, name)).node;
    if (auto value = parse(node.data); value.ok())
      items.push_back({std::string(name), node.stat, *std::move(value)});
  }
  return items;
}

// As much of the table as HighestBlocks reads.
Table TableInJournal(const Restoration& saved, const std::vector<Restoration>& replicas) {
  const SavedNodes& nodes = *saved.nodes;
  Table table{.path = saved.root()};
  if (const auto found = nodes.find(table.path + "/metadata"); found != nodes.end()) {
    if (auto metadata = ParseTableMetadata(found->second.node.data); metadata.ok())
      table.metadata = *std::move(metadata);
  }
  table.mutations =
      ParseSavedChildren<MutationNode>(nodes, table.path + "/mutations", ParseMutation);
  table.log = ParseSavedChildren<LogNode>(nodes, table.path + "/log", ParseLogEntry);
  const auto names = [](const SavedNodes& among, const std::string& directory) {
    const std::vector<std::string_view> children = SavedChildren(among, directory);
    return Names(children.begin(), children.end());
  };
  table.log_names = names(nodes, table.path + "/log");
  for (const Restoration& item : replicas) {
    Replica& replica = table.replicas.emplace_back();
    replica.parts = names(*item.nodes, item.root() + "/parts");
    replica.queue = ParseSavedChildren<LogNode>(*item.nodes, item.root() + "/queue", ParseLogEntry);
    replica.mutation_pointer.emplace();
  }
  return table;
}

}  // namespace

std::vector<Counter> TableCounters(const Restoration& table,
                                   const std::vector<Restoration>& replicas) {
  const SavedNodes& nodes = *table.nodes;
  const std::string& root = table.root();
  int64_t log = 0;
  int64_t mutations = 0;
  for (const Restoration& replica : replicas) {
    log = std::max(log, SavedNumber(*replica.nodes, replica.root() + "/log_pointer", 0));
    mutations =
        std::max(mutations, SavedNumber(*replica.nodes, replica.root() + "/mutation_pointer", 1));
  }
  std::vector<Counter> counters;
  AddSequence(nodes, root + "/log", log, table.exact_counters, counters);
  AddSequence(nodes, root + "/mutations", mutations, table.exact_counters, counters);
  std::map<std::string, HighestBlock> blocks = HighestBlocks(TableInJournal(table, replicas));
  for (const std::string_view partition : SavedChildren(nodes, root + "/block_numbers")) {
    AddSequence(nodes, ChildPath(root + "/block_numbers", partition),
                blocks[std::string(partition)].number + 1, table.exact_counters, counters);
  }
  // The schema's version is the data version of these.
  for (const char* name : {"/metadata", "/columns"}) {
    const auto found = nodes.find(root + name);
    if (found == nodes.end()) continue;
    const NodeStat& stat = found->second.node.stat;
    counters.push_back({Counter::Kind::kVersion, found->first, stat.version, stat.czxid});
  }
  return counters;
}

}  // namespace zkch
