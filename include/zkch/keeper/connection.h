// A connection to ZooKeeper or ClickHouse Keeper.
#pragma once

#include <functional>
#include <memory>

#include "zkch/keeper/address.h"
#include "zkch/keeper/control.h"
#include "zkch/keeper/writer.h"

namespace zkch {

enum class Reader : uint8_t {
  // Bulk, or classic if the server lacks MultiRead or its answers differ from the C client's.
  kAutomatic,
  kBulk,     // Many reads to a request, on a second connection to the same server.
  kClassic,  // One read to a request, through libzookeeper_mt.
};

// Files are in PEM. The server's certificate must bear the host name that was connected to.
struct TlsOptions {
  bool enabled = false;
  std::string ca;             // A file or a hashed directory. If empty, the system's roots.
  bool system_roots = false;  // Trust those beside `ca`.
  std::string certificate;    // This client's, if the server wants one.
  std::string key;            // If empty, it is in the certificate's file.
  std::string key_passphrase;
  bool verify = true;  // If not, anyone on the way can pose as the server.
};

inline constexpr size_t kKeeperPasswordBytes = 16;

struct ConnectOptions {
  // The longest wait for a connection, and for the next reply. Also the session timeout asked for.
  absl::Duration timeout = absl::Seconds(10);

  Reader reader = Reader::kAutomatic;
  // Nodes read, listed or changed per second. Zero means no limit.
  double max_rate = 0;

  // Told what is worth knowing but no error: that the connection was lost, that there is a new one,
  // that the reader has fallen back. It runs inside the call that finds this, on that call's
  // thread, and must not use the connection.
  std::function<void(const std::string& note)> on_note;

  // USER:PASSWORD, for digest authentication. It never appears in a message. A server accepts a
  // wrong password, and then denies access to nodes.
  std::string identity;
  TlsOptions tls;

  // The <password> that a ClickHouse Keeper may require of every client: at most 16 bytes. It
  // never appears in a message. ZooKeeper ignores it.
  std::string password;
};

// Connects to the first member that answers. Unavailable, with each member's reason, if none
// does, or if the chroot is missing.
//
// When a connection breaks, the tree opens a new session, on any member, and repeats the reads
// that were lost. It never repeats a write. Destroying it ends the session.
//
// Connections share nothing. The first turns libzookeeper_mt's process-wide log off if that is at
// its default level; a program that wants it sets the level afterwards.
absl::StatusOr<std::unique_ptr<TreeWriter>> Connect(const EnsembleAddress& address,
                                                    const ConnectOptions& options = {},
                                                    const Control& control = {});

// The one line of a file that holds USER:PASSWORD.
absl::StatusOr<std::string> ReadIdentityFile(const std::string& path);

}  // namespace zkch
