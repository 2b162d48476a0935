#include "repair/fixture.h"

#include "zkch/model/sequence.h"

namespace zkch::test {

Names Parts(int count) {
  Names parts;
  for (int i = 1; i <= count; ++i) parts.push_back(fmt::format("1_{0}_{0}_0", i));
  return parts;
}

void AddPair(TreeWriter& tree, const std::string& table, int parts) {
  AddTable(tree, table, {{"r1", "ch1", true, Parts(parts)}, {"r2", "ch2", false, Parts(parts)}});
}

void AddDatabase(TreeWriter& tree, const std::string& path) {
  Put(tree, path, "DatabaseReplicated");
  for (const char* child : {"log", "replicas", "counter", "metadata"}) {
    Put(tree, ChildPath(path, child));
  }
  Put(tree, path + "/max_log_ptr", "1");
  Put(tree, path + "/logs_to_keep", "1000");
}

std::string AddDatabaseReplica(TreeWriter& tree, const std::string& database,
                               const std::string& host, bool active) {
  std::string path = database + "/replicas/s1|" + host;
  Put(tree, path, host + ":9000:" + kSharedId);
  Put(tree, path + "/log_ptr", "0");
  Put(tree, path + "/digest", "0");
  if (active) PutEphemeral(tree, path + "/active");
  return path;
}

std::string AddLock(TreeWriter& tree, const std::string& part, const std::string& replica) {
  std::string path =
      fmt::format("/clickhouse/zero_copy/zero_copy_s3/{}/{}/blob/{}", kSharedId, part, replica);
  Put(tree, path);
  return path;
}

std::string AddEntry(TreeWriter& tree, const std::string& prefix, int number,
                     const std::string& body) {
  std::string path = SequenceName(prefix, number);
  Put(tree, path,
      "format version: 4\ncreate_time: 2026-01-01 00:00:00\nsource replica: r1\nblock_id: \n" +
          body);
  return path;
}

void AddWrongVersions(TreeWriter& tree, const std::string& table) {
  AddTable(tree, table, {{"r1", "ch1", true}, {"r2", "ch2", true}});
  Put(tree, table + "/metadata", Must(tree.ReadOne(table + "/metadata")).data);
  for (const char* name : {"/replicas/r1", "/replicas/r2"})
    Put(tree, table + name + "/metadata_version", "0");
}

void AddCopiedLog(TreeWriter& tree, const std::string& table, int first, int end,
                  const Names& replicas) {
  const std::string entry = ToString(LogEntry{
      .create_time = "2026-01-01 00:00:00", .type = LogEntryType::kGet, .new_part = "9_0_0_0"});
  for (int number = first; number < end;) {
    Transaction some;
    for (int i = 0; i < 1000 && number < end; ++i)
      some.Create(SequenceName(table + "/log/log-", number++), entry);
    if (!tree.CommitOne(some).applied()) throw std::runtime_error("cannot fill the log");
  }
  for (const std::string& name : replicas)
    Put(tree, fmt::format("{}/replicas/{}/log_pointer", table, name), std::to_string(end));
}

int64_t NextNumberAt(TreeReader& tree, const std::string& path) {
  return Must(tree.ReadOne(path)).stat.next_sequence();
}

Request Fix(Names paths) { return {.repair = Repair::kFix, .check = {.paths = std::move(paths)}}; }

Request AddRecordsNotOnDisk(TreeWriter& tree, int count) {
  AddTable(tree, kOrders, {{"r1", "ch1", true, {"1_1_20_1"}}});
  Disagreement found{.replica = kR1};
  for (const std::string& part : Parts(count)) {
    for (const char* child : {"columns", "checksums"})
      Put(tree, fmt::format("{}/parts/{}/{}", kR1, part, child), child);
    found.not_on_disk.push_back({part, "1_1_20_1"});
  }
  Request request = Fix({kR1 + "/parts"});
  request.check.evidence.answers = {{.server = {"ch1", 9000},
                                     .state = ServerAnswers::State::kAnswered,
                                     .disagreements = std::vector{found}}};
  return request;
}

Request DropReplicas(Names paths) { return {Repair::kDropReplica, std::move(paths)}; }

Request DropTables(Names paths) { return {Repair::kDropTable, std::move(paths)}; }

Request DropHostNamed(const std::string& host) {
  return {.repair = Repair::kDropHost, .hosts = {Must(ParseServerName(host))}};
}

Request RemoveTasks(Names names) { return {Repair::kRemoveTasks, std::move(names)}; }

Request Accepting(Request request, const Names& waivers) {
  for (const std::string& waiver : waivers) request.waivers.push_back(Must(ParseWaiver(waiver)));
  return request;
}

Names ActionsOf(const Plan& plan) {
  Must(plan.status());
  Names actions;
  for (const Action& action : plan.actions) {
    actions.push_back(fmt::format("{} {}", ToString(action.type), action.path));
  }
  return actions;
}

}  // namespace zkch::test
