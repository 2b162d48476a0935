// What a service that links zkch can count on: nothing is left behind, and nothing is disturbed.
#include <fmt/format.h>
#include <malloc.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "support/process.h"
#include "support/proxy.h"
#include "support/trees.h"
#include "support/zookeeper.h"
#include "zkch/zkch.h"

// Null unless a sanitizer has replaced malloc.
extern "C" [[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes();

namespace zkch::test {
namespace {

int64_t HeapBytes() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return static_cast<int64_t>(__sanitizer_get_current_allocated_bytes());
  }
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

int64_t EntriesOf(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

TEST(LifetimeTest, AThousandRoundsLeaveNoMemoryThreadOrDescriptor) {
  const LiveTree live;
  AddTable(*live, "/t", {{"r1", "ch1", true}, {"r2", "ch2"}});
  const auto rounds = [&](int count) {
    for (int i = 0; i < count; ++i) {
      const Client client =
          Must(Client::Open({.server = live.address(), .connection = {absl::Seconds(60)}}));
      ASSERT_THAT(Must(client.Scan()).tables, SizeIs(1));
    }
  };
  const int64_t threads = EntriesOf("/proc/self/task");
  const int64_t descriptors = EntriesOf("/proc/self/fd");
  rounds(50);  // Fills the caches of malloc and the resolver.
  const int64_t heap = HeapBytes();
  rounds(1000);
  // The smallest block that malloc gives takes 32 bytes.
  EXPECT_LT(HeapBytes() - heap, 1000 * 16);
  EXPECT_EQ(EntriesOf("/proc/self/fd"), descriptors);
  // A joined thread may be listed for another moment.
  WaitUntil([&] { return EntriesOf("/proc/self/task") <= threads; }, "the threads to end");
}

TEST(LifetimeTest, FailedConnectionsLeaveNoThreadOrDescriptor) {
  const std::string nobody = LoopbackAddress(FreePort());
  const int64_t threads = EntriesOf("/proc/self/task");
  const int64_t descriptors = EntriesOf("/proc/self/fd");
  for (int i = 0; i < 100; ++i) {
    ASSERT_THAT(Client::Open({.server = nobody}),
                FailsWith(absl::StatusCode::kUnavailable, "refused"));
  }
  EXPECT_EQ(EntriesOf("/proc/self/fd"), descriptors);
  WaitUntil([&] { return EntriesOf("/proc/self/task") <= threads; }, "the threads to end");
}

TEST(LifetimeTest, NothingIsPrintedAndNoSignalIsTouched) {
  const LiveTree live;
  AddTable(*live, "/t", {{"r1", "ch1", true}, {"r2", "ch2"}});
  ZooKeeperProxy proxy(live.server());
  const TempDir files;
  const auto handlers = [] {
    std::vector<sighandler_t> all;
    for (int number = 1; number < 32; ++number) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const std::vector<sighandler_t> before = handlers();

  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  const bool refused = !Client::Open({.server = LoopbackAddress(FreePort())}).ok();
  Outcome outcome{absl::UnknownError("not run")};
  if (const auto client = Client::Open({.server = proxy.address() + live.chroot()}); client.ok()) {
    proxy.LoseReply(Opcode::kMultiRead, 2);
    proxy.LoseReply(Opcode::kMulti);
    const auto plan = client->MakePlan({Repair::kDropReplica, {"/t/replicas/r2"}});
    if (plan.ok()) outcome = client->Apply(*plan, {.journal = files / "journal"});
  }
  EXPECT_EQ(::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr(),
            "");

  EXPECT_TRUE(refused);
  Must(outcome.status);
  EXPECT_EQ(handlers(), before);
}

// Removes the dead replicas of `live` one by one, and checks what is found after each.
void RepairOneByOne(const Client& client, const std::string& table, int dead) {
  const TempDir files;
  for (int left = dead; left > 0; --left) {
    const Report report = Must(client.FindOrphans({.paths = {table}}));
    ASSERT_THAT(report.findings, SizeIs(left));
    const Plan plan = Must(client.MakePlan({Repair::kDropReplica, {report.findings[0].path}}));
    Must(client.Apply(plan, {.journal = files / std::to_string(left)}).status);
  }
  EXPECT_THAT(Must(client.Diagnose({.paths = {table}})).report.findings, IsEmpty());
}

void AddTableWithDead(TreeWriter& tree, const std::string& table, int dead) {
  std::vector<ReplicaSpec> replicas{{"alive", "ch", true}};
  replicas.reserve(dead + 1);
  for (int i = 0; i < dead; ++i)
    replicas.push_back({fmt::format("r{}", i), fmt::format("ch{}", i)});
  AddTable(tree, table, replicas);
}

TEST(ThreadsTest, OneConnectionsTroublesDoNotReachAnother) {
  const LiveTree calm;
  const LiveTree troubled;
  AddTableWithDead(*calm, "/calm", 12);
  AddTableWithDead(*troubled, "/troubled", 1);
  ZooKeeperProxy calm_proxy(calm.server());
  ZooKeeperProxy proxy(troubled.server());
  const ConnectOptions patient{absl::Seconds(60)};
  const Client client =
      Must(Client::Open({.server = calm_proxy.address() + calm.chroot(), .connection = patient}));
  // Under a chroot, learning the kind of server takes one more session, once.
  Must(dynamic_cast<TreeWriter&>(client.tree()).Origin());
  const int connections = calm_proxy.Count(Opcode::kConnect);

  const auto trouble = [&] {
    for (int i = 0; i < 20; ++i) {
      Source source{.server = proxy.address() + troubled.chroot(), .connection = patient};
      source.connection.reader = i % 2 == 0 ? Reader::kBulk : Reader::kClassic;
      const Client other = Must(Client::Open(source));
      proxy.LoseReply(i % 2 == 0 ? Opcode::kMultiRead : Opcode::kGetData, 2);
      EXPECT_EQ(Must(other.FindOrphans()).findings.at(0).path, "/troubled/replicas/r0");
    }
  };
  std::future<void> troubles = std::async(std::launch::async, trouble);
  RepairOneByOne(client, "/calm", 12);
  troubles.get();
  EXPECT_EQ(calm_proxy.Count(Opcode::kConnect), connections);
}

TEST(ThreadsTest, ThreadsShareOneClient) {
  const LiveTree live;
  const Names tables{"/a", "/b", "/c"};
  for (const std::string& table : tables) AddTableWithDead(*live, table, 4);
  const Client client =
      Must(Client::Open({.server = live.address(), .connection = {absl::Seconds(60)}}));
  std::vector<std::future<void>> workers;
  workers.reserve(tables.size());
  for (const std::string& table : tables) {
    workers.push_back(std::async(std::launch::async, [&] { RepairOneByOne(client, table, 4); }));
  }
  for (std::future<void>& worker : workers) worker.get();
  EXPECT_THAT(Must(client.FindOrphans()).findings, IsEmpty());
}

}  // namespace
}  // namespace zkch::test
