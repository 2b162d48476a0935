// A tree in memory and a query log, both written by the test. It is noon on 2025-06-15.
#pragma once

#include <fmt/format.h>

#include "base/json.h"
#include "lifecycle/advise.h"
#include "support/trees.h"
#include "zkch/cluster/scan.h"
#include "zkch/model/columns.h"
#include "zkch/report/lifecycle.h"

namespace zkch::test {

// By default a server sleeps for seconds between the parts of a mutation.
inline std::string PromptMutationsXml() {
  std::string xml;
  for (const char* setting :
       {"thread_sleep_seconds_if_nothing_to_do", "thread_sleep_seconds_random_part",
        "task_sleep_seconds_when_no_work_random_part"}) {
    xml += fmt::format("<background_processing_pool_{0}>0.005</background_processing_pool_{0}>",
                       setting);
  }
  return xml;
}

struct DatedTable {
  std::string key = "toYYYYMM(d)";
  std::string type = "Date";  // Of the column d.
  std::string ttl;
  std::vector<std::string> parts{"202401_0_0_0", "202401_1_1_0", "202504_0_0_0", "202506_0_0_0"};
  std::string database = "db";
  int shard = 1;
  std::string ts_type;       // Of a further column, ts.
  std::string materialized;  // The expression of d.
};

class LoggedShop {
 public:
  LoggedShop() {
    tree_.SetNow(absl::FromCivil(absl::CivilHour(2025, 6, 15, 12), absl::UTCTimeZone()));
  }

  // With two replicas. Returns its path.
  std::string Create(const std::string& name, const DatedTable& spec = {}) {
    std::string path = fmt::format("/tables/{}/{}/t{}", spec.shard, spec.database, ++tables_);
    AddTable(tree_, path, {{"r1", "ch-1", true, spec.parts}, {"r2", "ch-2", true, spec.parts}});
    for (const std::string n : {"1", "2"}) {
      Put(tree_, fmt::format("{}/replicas/r{}/host", path, n),
          ToString(ReplicaAddress{"ch-" + n, 9009, 9000, spec.database, name}));
    }
    Put(tree_, path + "/metadata",
        ToString(TableMetadata{.primary_key = "id",
                               .data_format_version = 1,
                               .partition_key = spec.key,
                               .ttl = spec.ttl}));
    Columns columns{.columns = {{"d", spec.type, spec.materialized.empty() ? "" : "MATERIALIZED",
                                 spec.materialized},
                                {"id", "UInt32"}}};
    if (!spec.ts_type.empty()) columns.columns.push_back({"ts", spec.ts_type});
    Put(tree_, path + "/columns", ToString(columns));
    return path;
  }

  std::string Ddl(const std::string& sql) {
    return AddTask(tree_, tasks_++, sql, {"ch-1"}, {"ch-1"});
  }

  // `fields` replace or add to the usual ones.
  void Log(const std::string& sql, const json::object& fields = {}) {
    json::object row{
        {"query_start_time", "2025-06-15 10:00:00"}, {"current_database", "db"}, {"query", sql}};
    for (const auto& field : fields) row[field.key()] = field.value();
    log_ += JsonLine(row);
  }
  void LogRead(const std::string& table, int days, const json::object& fields = {}) {
    Log(fmt::format("SELECT count() FROM {} WHERE d >= today() - {}", table, days), fields);
  }

  absl::StatusOr<Lifecycle> TryAdvise() {
    WriteText(files_ / "log", log_);
    Cluster cluster = Must(Scan(tree_));
    return lifecycle::Advise(tree_, cluster, options_, {});
  }
  Lifecycle Advice() { return Must(TryAdvise()); }

  TableAdvice Of(const std::string& name) {
    for (TableAdvice& table : Advice().tables) {
      if (table.name == name) return std::move(table);
    }
    throw std::runtime_error("there is no table " + name);
  }

  // "advised 30" with the longest look-back, "unread", or the kinds of the obstacles.
  std::string Verdict(const std::string& name) {
    const TableAdvice table = Of(name);
    EXPECT_EQ(table.statement.empty(), table.status != Retention::kAdvised);
    std::string text(table.status == Retention::kWithheld ? "" : ToString(table.status));
    if (table.status == Retention::kAdvised)
      text += fmt::format(" {}", *table.longest_lookback_days);
    for (const Obstacle& obstacle : table.obstacles)
      text += (text.empty() ? "" : " ") + obstacle.kind;
    return text;
  }

  // The verdict on db.events when the log holds a harmless read and this statement.
  std::string After(const std::string& sql, const json::object& fields = {}) {
    log_.clear();
    LogRead("events", 1);
    Log(sql, fields);
    return Verdict("db.events");
  }

  MemoryTree tree_;
  TempDir files_;
  std::string log_;
  LifecycleOptions options_{{files_ / "log"}};

 private:
  int tables_ = 0;
  int tasks_ = 0;
};

class ShopTest : public ::testing::Test, protected LoggedShop {};

}  // namespace zkch::test
