// The trees of S3Queue, Kafka, KeeperMap and backups, made as ClickHouse makes them. Server N is
// the machine chN, has the Kafka replica rN, and the UUID of UuidOfServer.
#pragma once

#include "repair/scenarios.h"

namespace zkch::test {

inline const std::string kInbox = "/clickhouse/s3queue/inbox";
inline const std::string kClicks = "/clickhouse/kafka/clicks";
inline const std::string kPrices = "/clickhouse/keeper_map/prices";
inline const std::string kDeadBackup = "/clickhouse/backups/backup-" + kSharedId;

std::string UuidOfServer(int server);
std::string InboxEntry(int server);
std::string PricesEntry(int server);  // Its path.

// Each creates the tree if it is absent, and adds the server's table. False if CREATE would fail
// or wait.
bool JoinInbox(MemoryTree& tree, int server);
bool JoinClicks(MemoryTree& tree, int server);
bool JoinPrices(MemoryTree& tree, int server);
// False if the queue has no registry.
bool StartReading(MemoryTree& tree, int server);

// A tree with `size` files, offsets or rows, of server 2 alone. The request removes it.
Request AddDeadInbox(MemoryTree& tree, int size);
Request AddDeadClicks(MemoryTree& tree, int size);
Request AddDeadPrices(MemoryTree& tree, int size);
Request AddDeadBackup(MemoryTree& tree, int size);
// Server 2 has left that many locks in the queue, and server 1 has been reading since.
Request AddStalledInbox(MemoryTree& tree, int locks);

std::vector<Scenario> SharedTreeScenarios();

}  // namespace zkch::test
