#include "fill.h"

#include <fmt/format.h>

#include "zkch/model/replica_address.h"
#include "zkch/model/table_metadata.h"

namespace zkch::bench {

void Filler::Add(std::string path, std::string data) {
  if (pending_.back().operations().size() >= 1000) {
    if (pending_.size() == 32) Flush();
    pending_.emplace_back();
  }
  pending_.back().Create(std::move(path), std::move(data));
  ++nodes_;
}

void Filler::AddEphemeral(std::string path) {
  pending_.back().CreateEphemeral(std::move(path));
  ++nodes_;
}

void Filler::AddDirectory(const std::string& path, size_t count) {
  Add(path);
  for (size_t i = 0; i < count; ++i)
    Add(fmt::format("{}/node-{:010}", path, i), std::string(120, 'x'));
}

void Filler::AddTable(const std::string& path, size_t replicas, size_t parts, bool one_dead) {
  const std::string metadata =
      ToString(TableMetadata{.primary_key = "id", .data_format_version = 1, .partition_key = "ym"});
  Add(path);
  Add(path + "/metadata", metadata);
  for (const char* name : {"/columns", "/log", "/blocks", "/block_numbers", "/mutations", "/quorum",
                           "/temp", "/leader_election", "/table_shared_id", "/replicas"}) {
    Add(path + name);
  }
  for (size_t number = 1; number <= replicas; ++number) {
    const std::string replica = fmt::format("{}/replicas/r{}", path, number);
    Add(replica);
    Add(replica + "/host",
        ToString(ReplicaAddress{fmt::format("ch-{}", number), 9009, 9000, "db", "t"}));
    Add(replica + "/metadata", metadata);
    for (const char* name : {"/is_lost", "/log_pointer", "/metadata_version"})
      Add(replica + name, "0");
    for (const char* name : {"/columns", "/mutation_pointer", "/flags", "/queue", "/parts"}) {
      Add(replica + name);
    }
    if (!one_dead || number < replicas) AddEphemeral(replica + "/is_active");
    for (size_t part = 0; part < parts; ++part) {
      Add(fmt::format("{0}/parts/202501_{1}_{1}_0", replica, part), std::string(96, '\xfe'));
    }
  }
}

void Filler::Flush() {
  for (const CommitResult& result : tree_.Commit(std::exchange(pending_, {}))) {
    if (!result.applied()) throw std::runtime_error(ToString(result));
  }
}

size_t Filler::Finish() {
  Flush();
  pending_.emplace_back();
  return std::exchange(nodes_, 0);
}

}  // namespace zkch::bench
