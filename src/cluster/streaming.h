// Goes through directories of any size, and holds no more than one large listing at a time.
#pragma once

#include "cluster/fetcher.h"
#include "zkch/keeper/name_list.h"

namespace zkch {

struct SizedDirectory {
  std::string path;
  int32_t children = 0;  // As last seen. It only decides which are listed together.
};

// Both read at once, beside the fetcher's queued requests, and in the order given. The visitor
// gets the directory's index, and its error ends the work. What is absent is left out, and what is
// unreadable becomes a gap, which the fetcher's next Run sorts in.
absl::Status ListEach(Fetcher& fetcher, const std::vector<SizedDirectory>& directories,
                      const std::function<absl::Status(size_t, NameList&)>& visit);

// For logs and queues: parses each child, from the `newest` last ones of each directory on.
absl::Status ForEachLogNode(Fetcher& fetcher, const std::vector<SizedDirectory>& directories,
                            const std::function<absl::Status(size_t, LogNode&)>& visit,
                            size_t newest = SIZE_MAX);

SizedDirectory LogDirectory(const Table& table);
SizedDirectory QueueDirectory(const Replica& replica);

}  // namespace zkch
