// ClickHouse 26.7 servers, and the built tools pointed at their ZooKeeper.
#pragma once

#include <fmt/format.h>

#include "base/text.h"
#include "support/modern.h"
#include "support/proxy.h"

namespace zkch::test {

// Each test has its own servers: they start in under a second, and most tests kill some.
class DrillTest : public ::testing::Test {
 protected:
  explicit DrillTest(size_t servers = 3) : cluster_({.servers = servers}) {
    cluster_.QueryAll("CREATE DATABASE shop");
  }

  ModernServer& server(size_t index) { return cluster_.server(index); }
  TreeWriter& tree() { return *cluster_.tree(); }

  // The result without its last line break.
  std::string Sql(size_t index, std::string_view query) {
    return std::string(Trim(Must(server(index).Query(query))));
  }

  void AwaitResult(size_t index, const std::string& query, const std::string& expected) {
    WaitUntil([&] { return Sql(index, query) == expected; }, query + " to give " + expected);
  }

  static std::string CreateQuery(const std::string& name, std::string_view settings = "") {
    return fmt::format(
        "CREATE TABLE shop.{0} (id UInt32, s String) ENGINE = ReplicatedMergeTree('/tables/{0}', "
        "'{{replica}}') PARTITION BY id % 2 ORDER BY id {1}{2}",
        name, settings.empty() ? "" : "SETTINGS ", settings);
  }

  // shop.NAME at /tables/NAME, with the ids 1, 2 and 3 on every running server. Each partition has
  // one part, so that no merge makes a part that a returning server would have to fetch.
  void CreateFilled(const std::string& name) {
    cluster_.QueryAll(CreateQuery(name));
    cluster_.InsertEverywhere("shop." + name, "VALUES (1, 'x'), (2, '5'), (3, '7')");
  }

  // An ALTER and a mutation that wait for all replicas, so they hang or fail if Keeper still lists
  // a dead one. The table must hold the ids 1, 2 and 3; it ends with the same.
  void ExpectWorking(const std::string& table) {
    cluster_.WaitUntilWritable(table);
    cluster_.QueryAll("SYSTEM SYNC REPLICA " + table);
    const std::vector<ModernServer*> servers = cluster_.RunningServers();
    const std::string column = fmt::format("c{}", ++columns_added_);
    Must(servers.back()->Query(fmt::format("ALTER TABLE {} ADD COLUMN {} UInt32", table, column),
                               {{"alter_sync", "2"}}));
    Must(servers.front()->Query(fmt::format("ALTER TABLE {} UPDATE {} = id WHERE 1", table, column),
                                {{"mutations_sync", "2"}}));
    EXPECT_THAT(cluster_.QueryAll(fmt::format("SELECT sum({}) FROM {}", column, table)),
                Each("6\n"));
  }

  // Returns what zkch printed. Any other exit code ends the test.
  std::string Zkch(int code, std::vector<std::string> args) {
    args.insert(args.end(), {"--server", cluster_.tree().address()});
    const RunResult result = Tool("zkch", args);
    if (result.exit_code != code) throw std::runtime_error(::testing::PrintToString(result));
    return result.out;
  }

  // The value for --inventory, with a fresh export from that server.
  std::string InventoryOf(size_t index) {
    const std::string file = files_ / server(index).replica();
    const std::string query = Tool("zkch", {"inventory-sql"}).out;
    // An inventory tells only of what is older than itself, and its time is in whole seconds.
    const std::string second = Sql(index, "SELECT now()");
    WaitUntil([&] { return Sql(index, "SELECT now()") != second; }, "the next second");
    WriteText(file, Must(server(index).Query(query, {{"default_format", "JSONEachRow"}})));
    return server(index).host() + "=" + file;
  }

  // The command with --apply and a new journal, whose path goes into journal_.
  std::vector<std::string> Applying(std::vector<std::string> args) {
    journal_ = files_ / std::to_string(++runs_);
    args.insert(args.end(), {"--apply", "--journal", journal_});
    return args;
  }

  void Change(std::vector<std::string> args) { Zkch(0, Applying(std::move(args))); }
  void UndoLast() { Zkch(0, {"undo", journal_, "--apply"}); }

  // Runs zkch, and kills it with SIGKILL as it sends the first transaction at which `far_enough`
  // holds. That transaction is lost.
  void KillZkchWhen(std::vector<std::string> args, const std::function<bool()>& far_enough) {
    std::promise<const Process*> started;
    const std::shared_future<const Process*> running = started.get_future();
    std::function<void()> on_transaction;
    std::unique_ptr<Process> zkch;
    ZooKeeperProxy proxy(cluster_.tree().server());
    on_transaction = [&] {
      if (!far_enough()) return proxy.Before(Opcode::kMulti, 1, on_transaction);
      running.get()->Kill();
      proxy.CutAll();
    };
    proxy.Before(Opcode::kMulti, 1, on_transaction);
    args.insert(args.end(), {"--server", proxy.address() + cluster_.tree().chroot()});
    // NOLINTNEXTLINE(modernize-make-unique): a Process cannot be moved.
    zkch.reset(new Process(StartTool("zkch", args)));
    started.set_value(zkch.get());
    const RunResult result = zkch->Wait();
    if (result.exit_code != 128 + SIGKILL)
      throw std::runtime_error(::testing::PrintToString(result));
  }

  ModernCluster cluster_;
  std::string journal_;

 private:
  TempDir files_;
  int runs_ = 0;
  int columns_added_ = 0;
};

}  // namespace zkch::test
