// What checks are told beside the cluster.
#pragma once

#include <absl/time/time.h>

#include "zkch/model/evidence.h"

namespace zkch {

struct CheckOptions {
  // Narrows what is reported or planned; if empty, that is everything. Signs of life count wherever
  // they are.
  std::vector<std::string> paths;

  Evidence evidence;

  // Younger tasks and empty nodes may still be in use.
  absl::Duration min_age = absl::Hours(1);
  std::string tables_root = "/clickhouse/tables";

  // The age at which waiting counts as being stuck.
  absl::Duration stuck_after = absl::Minutes(10);
  // The servers' jute.maxbuffer.
  uint64_t max_buffer = 1'048'575;

  // Flags that suggested commands repeat, quoted for a shell: "--server keeper-1:9181".
  std::string command_flags;

  // Also report the leftovers that an inventory claims.
  bool include_owned = false;

  // The hosts of all configured clusters, if known. Findings remark on a server that is not one.
  std::vector<ServerName> cluster_hosts;

  // Of a longer queue, Client::DiagnoseByTable keeps only this many entries of each sort.
  uint64_t max_entries = 10'000;

  // Of DDL tasks that would get the same finding, the doctor lists this many, and counts the rest
  // in Finding::unlisted.
  uint64_t max_alike_tasks = UINT64_MAX;

  // Whether `path` is at or under one of `paths`, or there are none.
  bool Covers(std::string_view path) const;
  // The same, or one of `paths` is inside it: naming a replica asks about its table too.
  bool AsksAbout(std::string_view path) const;
};

}  // namespace zkch
