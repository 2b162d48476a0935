#include "dispatch/long_entries.h"

#include <algorithm>

#include "cluster/streaming.h"
#include "keeper/patience.h"
#include "report/shard_writer.h"
#include "view/rows.h"

namespace zkch {
namespace {

struct EntrySources {
  std::vector<SizedDirectory> directories;
  // For each directory: its table's index in the selection, and the replica's name or nothing.
  std::vector<std::pair<size_t, std::string_view>> owners;
  size_t newest = SIZE_MAX;  // How many entries of each are shown.
};

EntrySources SourcesOf(const ViewRequest& request, TableAspect aspect, const Selection& selection) {
  EntrySources sources;
  for (size_t i = 0; i < selection.tables.size(); ++i) {
    if (aspect == TableAspect::kLog) {
      sources.directories.push_back(LogDirectory(*selection.tables[i]));
      sources.owners.emplace_back(i, "");
      sources.newest = request.tail.value_or(SIZE_MAX);
    } else if (aspect == TableAspect::kQueue) {
      for (const Replica& replica : selection.tables[i]->replicas) {
        sources.directories.push_back(QueueDirectory(replica));
        sources.owners.emplace_back(i, replica.name);
      }
    }
  }
  return sources;
}

}  // namespace

bool ShowsManyEntries(const ViewRequest& request, TableAspect aspect, const Selection& selection) {
  constexpr size_t kMostEntriesLoaded = 10'000;
  const EntrySources sources = SourcesOf(request, aspect, selection);
  size_t entries = 0;
  for (const SizedDirectory& directory : sources.directories)
    entries += std::min(static_cast<size_t>(std::max(directory.children, 0)), sources.newest);
  return entries > kMostEntriesLoaded;
}

Viewed StreamEntries(const ViewCall& call, TableAspect aspect, const Cluster& cluster,
                     const Selection& selection) {
  return Interruptible(call.control, [&]() -> Viewed {
    const EntrySources sources = SourcesOf(call.request, aspect, selection);
    Cluster read{.gaps = GapsOf(cluster, selection)};
    Fetcher fetcher(call.client().tree(), read, call.control);
    ShardWriter<EntryRow> out(aspect == TableAspect::kLog ? kLogLayout : kQueueLayout,
                              call.request.format, cluster.now, read.gaps, call.sink,
                              Gaps::kMayGrow);
    size_t begun = 0;
    const auto begin_shards = [&](size_t count) {
      for (; begun < count; ++begun)
        out.BeginShard(ShardOf<EntryRow>(*selection.tables[begun]), !selection.all);
    };
    const auto write = [&](size_t directory, const LogNode& node) {
      const auto& [table, replica] = sources.owners[directory];
      begin_shards(table + 1);
      EntryRow row = DescribeEntry(node);
      row.replica = replica;
      return out.Add(row);
    };
    ZKCH_RETURN_IF_ERROR(ForEachLogNode(fetcher, sources.directories, write, sources.newest));
    ZKCH_RETURN_IF_ERROR(fetcher.Run());
    begin_shards(selection.tables.size());
    ZKCH_RETURN_IF_ERROR(out.Finish());
    return ViewResult{StatusOfGaps(read.gaps)};
  });
}

}  // namespace zkch
