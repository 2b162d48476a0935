#include "base/status.h"
#include "zkch/zkch.h"

namespace zkch {

absl::StatusOr<Client> Client::Open(const Source& source, const Control& control) {
  if (source.server.empty() == source.from.empty())
    return BadInput("give one source: a server or a dump");
  if (!source.from.empty()) {
    OfflineOptions offline = source.offline;
    if (!offline.on_note) offline.on_note = source.on_note;
    ZKCH_ASSIGN_OR_RETURN(std::unique_ptr<MemoryTree> tree,
                          LoadOffline(source.from, offline, control));
    return Client(std::move(tree), std::nullopt);
  }
  if (!source.offline.log_dir.empty() || !source.offline.at.empty()) {
    return BadInput("--log-dir and --at need a data directory in --from");
  }
  ConnectOptions options{.timeout = source.timeout,
                         .reader = source.reader,
                         .max_rate = source.max_rate,
                         .on_note = source.on_note,
                         .identity = source.identity,
                         .tls = source.tls};
  ZKCH_ASSIGN_OR_RETURN(options.address, ParseEnsembleAddress(source.server));
  ZKCH_ASSIGN_OR_RETURN(std::unique_ptr<TreeWriter> tree, Connect(options));
  return Client(std::move(tree), std::move(options));
}

}  // namespace zkch
