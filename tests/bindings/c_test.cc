#include "zkch/c.h"

#include <fmt/format.h>

#include <array>
#include <regex>
#include <thread>

#include "base/text.h"
#include "support/proxy.h"
#include "tools/running.h"
#include "zkch/keeper/dump.h"

namespace zkch::test::c_api {
namespace {

struct Reply {
  Reply(zkch_result* result)  // NOLINT(google-explicit-constructor)
      : code(zkch_result_code(result)),
        status(zkch_result_status(result)),
        message(zkch_result_message(result)),
        raw(zkch_result_json(result)),
        text(zkch_result_text(result)),
        fields(json::parse(raw)) {
    zkch_result_free(result);
  }

  int code;
  std::string status;
  std::string message;
  std::string raw;
  std::string text;
  json::value fields;
};

void Expect(const Reply& reply, int code, const std::string& message = "") {
  EXPECT_EQ(reply.code, code) << reply.message;
  EXPECT_THAT(reply.message, HasSubstr(message));
  EXPECT_EQ(reply.message.empty(), code <= ZKCH_FINDINGS);
}

using ClientHandle = std::unique_ptr<zkch_client, decltype(&zkch_close)>;
using ControlHandle = std::unique_ptr<zkch_control, decltype(&zkch_control_free)>;

std::string Option(const char* key, const std::string& value) {
  return JsonLine(json::object{{key, value}});
}

ClientHandle OpenWith(const char* key, const std::string& value) {
  zkch_client* client = nullptr;
  Expect(zkch_open(Option(key, value).c_str(), nullptr, &client), ZKCH_OK);
  return {client, zkch_close};
}

ControlHandle NewControl() { return {zkch_control_new(), zkch_control_free}; }

class CApiTest : public ::testing::Test {
 protected:
  static constexpr const char* kDropR2 = R"({"command": "clean", "gone_hosts": ["ch-2"]})";

  CApiTest() {
    for (const char* table : {"/ch/a", "/ch/b"}) {
      AddTable(*live_, table, {{"r1", "ch-1", true}, {"r2", "ch-2"}});
    }
  }

  Reply Run(const Reply& plan, const zkch_control* control = nullptr) {
    return zkch_apply(client_.get(), plan.raw.c_str(), Option("journal", journal_).c_str(),
                      control);
  }

  LiveTree live_;
  ClientHandle client_ = OpenWith("server", live_.address());
  TempDir files_;
  std::string journal_ = files_ / "journal";
};

TEST(CLibraryTest, ExportsWhatItsHeaderDeclaresAndNothingElse) {
  const std::string header = ReadText(SourcePath("bindings/c/include/zkch/c.h"));
  const std::regex declaration(R"(\n\w[\w *]+ (zkch_\w+)\()");
  Names declared{"ZKCH_1"};
  for (std::sregex_iterator at(header.begin(), header.end(), declaration), end; at != end; ++at) {
    declared.push_back(at->str(1) + "@@ZKCH_1");
  }
  const RunResult run = RunProgram({"nm", "-D", "--defined-only", "-j", ZKCH_C_LIBRARY});
  const std::vector<std::string_view> exported = Split(Trim(run.out), '\n');
  EXPECT_THAT(exported, ::testing::UnorderedElementsAreArray(declared));
  EXPECT_EQ(zkch_version(), Split(Trim(Tool("zkch", {"--version"}).out), ' ').back());
}

TEST(CLibraryTest, FindingsAndCodesAreThoseOfTheTools) {
  const std::string capture = CapturePath("ch18-dead-host");
  const ClientHandle client = OpenWith("from", capture);
  for (const auto& [host, code] : {std::pair{"ch-3.lan", 1}, {"ch-2.lan", 3}}) {
    const std::string options = fmt::format(R"({{"gone_hosts": ["{}"], "min_age": "0s"}})", host);
    const Names flags{"--from", capture, "--gone-host", host, "--min-age", "0s", "--format=json"};
    const auto outline = [](const json::value& report) {
      Names lines;
      for (const json::value& finding : report.at("findings").as_array()) {
        lines.push_back(TextOf(finding.at("path")) + " " + TextOf(finding.at("summary")));
      }
      return lines;
    };
    for (const auto& [reply, run] :
         {std::pair<Reply, RunResult>{zkch_orphans(client.get(), options.c_str(), nullptr),
                                      Tool("zkch-orphans", flags)},
          {zkch_doctor(client.get(), options.c_str(), nullptr),
           Tool("zkch", Names{"doctor"} + flags)}}) {
      Expect(reply, code);
      EXPECT_EQ(run.exit_code, code);
      EXPECT_EQ(outline(reply.fields), outline(json::parse(run.out)));
      EXPECT_EQ(outline(reply.fields).size() >= 4, code == ZKCH_FINDINGS);
      EXPECT_THAT(reply.text, HasSubstr(host));
    }
  }
  const ClientHandle healthy = OpenWith("from", CapturePath("ch18-healthy"));
  Expect(zkch_orphans(healthy.get(), nullptr, nullptr), ZKCH_OK);
  const Reply plan = zkch_plan(healthy.get(), R"({"command": "clean"})", nullptr);
  Expect(zkch_apply(healthy.get(), plan.raw.c_str(), nullptr, nullptr), ZKCH_BAD_INPUT, "dump");
}

TEST(CLibraryTest, AFailedOpenLeavesNoClientAndRepeatsNoSecret) {
  const ClientHandle other = OpenWith("from", CapturePath("ch18-healthy"));
  const std::string nobody = Option("server", LoopbackAddress(FreePort()));
  for (const auto& [options, code, message] :
       {std::tuple{nobody.c_str(), ZKCH_INCOMPLETE, "refused"},
        {"{}", ZKCH_BAD_INPUT, "source"},
        {R"({"identity": "u:hunter2)", ZKCH_BAD_INPUT, "not valid JSON"},
        {R"({"identity": ["u:hunter2"]})", ZKCH_BAD_INPUT, "\"identity\""},
        {R"({"password": "hunter2"})", ZKCH_BAD_INPUT, "\"password\""},
        {R"({"identity": "u:hunter2", "identity_file": "f"})", ZKCH_BAD_INPUT, "does not go"},
        {R"({"max_rate": 0})", ZKCH_BAD_INPUT, "\"max_rate\""},
        {R"({"from": "a\u0000b"})", ZKCH_BAD_INPUT, "NUL"}}) {
    zkch_client* client = other.get();
    const Reply reply = zkch_open(options, nullptr, &client);
    Expect(reply, code, message);
    EXPECT_EQ(client, nullptr);
    EXPECT_EQ(TextOf(reply.fields.at("error")), reply.message);
    EXPECT_THAT(reply.raw, Not(HasSubstr("hunter2")));
  }
}

TEST_F(CApiTest, TakesNullEverywhere) {
  for (const auto call : {zkch_scan, zkch_orphans, zkch_doctor, zkch_plan, zkch_resume, zkch_undo,
                          zkch_plan_resume, zkch_plan_undo}) {
    Expect(call(nullptr, "{}", nullptr), ZKCH_BAD_INPUT, "client is NULL");
  }
  Expect(zkch_open(nullptr, nullptr, nullptr), ZKCH_BAD_INPUT, "NULL");
  Expect(zkch_apply(nullptr, "{}", nullptr, nullptr), ZKCH_BAD_INPUT, "client is NULL");
  Expect(zkch_apply(client_.get(), nullptr, nullptr, nullptr), ZKCH_BAD_INPUT, "plan is NULL");
  Expect(zkch_undo(client_.get(), nullptr, nullptr), ZKCH_BAD_INPUT, "journal is NULL");
  Expect(zkch_plan(client_.get(), nullptr, nullptr), ZKCH_BAD_INPUT, "\"command\"");
  Expect(static_cast<zkch_result*>(nullptr), ZKCH_INCOMPLETE, "out of memory");
  zkch_control_set_deadline(nullptr, 1);
  zkch_control_set_progress(nullptr, nullptr, nullptr);
  zkch_control_cancel(nullptr);
  zkch_control_free(nullptr);
  zkch_close(nullptr);
}

TEST_F(CApiTest, ScanListsTablesReplicasHostsAndMaskedTasks) {
  AddTask(*live_, 1, "CREATE USER u IDENTIFIED BY 'hunter2' -- \xff", {"ch-1", "ch-2"}, {"ch-1"});
  const Reply scan = zkch_scan(client_.get(), nullptr, nullptr);
  client_.reset();
  Expect(scan, ZKCH_OK);
  const auto at = [&](const char* pointer) { return scan.fields.at_pointer(pointer); };
  EXPECT_EQ(at("/tables/1/state"), "degraded");
  EXPECT_THAT(at("/replicas").as_array(), SizeIs(4));
  EXPECT_EQ(at("/replicas/3/path"), "/ch/b/replicas/r2");
  EXPECT_EQ(at("/replicas/3/table"), "/ch/b");
  EXPECT_EQ(at("/replicas/3/state"), "inactive");
  EXPECT_EQ(at("/hosts/0/alive"), true);
  EXPECT_EQ(at("/tasks/0/query"), "CREATE USER u IDENTIFIED BY '[HIDDEN]' -- \uFFFD");
}

TEST_F(CApiTest, WhatCannotBeReadIsIncompleteAndStillShown) {
  ASSERT_TRUE(
      live_->CommitOne(Transaction().Create("/x", "", {{30, "world", "anyone"}})).applied());
  const Reply report = zkch_orphans(client_.get(), nullptr, nullptr);
  Expect(report, ZKCH_INCOMPLETE, "/x");
  EXPECT_THAT(report.fields.at("findings").as_array(), SizeIs(2));
  Expect(zkch_scan(client_.get(), nullptr, nullptr), ZKCH_INCOMPLETE, "/x");
  Expect(zkch_scan(client_.get(), R"({"exclude": ["/x/"]})", nullptr), ZKCH_OK);
}

TEST_F(CApiTest, AnOptionThatWouldBeIgnoredIsAnError) {
  for (const auto& [request, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"({"command": "clean", "path": ["/ch/a"]})", "\"path\" is not taken"},
           {R"({"command": "clean", "paths": "/ch/a"})", "\"paths\": it is not a list"},
           {R"({"command": "clean", "paths": null})", "\"paths\": it is not a list"},
           {R"({"command": "clean", "paths": []})", "\"paths\": the list is empty"},
           {R"({"command": "clean", "paths": [""]})", "\"paths\": an empty string"},
           {R"({"command": "clean", "paths": [1]})", "\"paths\": a string"},
           {R"({"command": "clean", "paths": ["/ch/a"], "paths": ["/"]})", "twice"},
           {R"({"command": "clean", "paths": ["/ch/c"]})", "/ch/c"},
           {R"({"command": "clean", "queue": "/ch/a"})", "\"queue\" is not taken"},
           {R"({"command": "clean", "min_age": 60})", "\"min_age\""},
           {R"({"command": "clean", "accept": ["all"]})", "\"accept\""},
           {R"({"command": "remove-tasks", "finished": false, "older_than": "7d"})", "no kind"},
           {R"({"command": "remove-tasks", "finished": 1})", "\"finished\""},
           {R"({"command": "remove-tasks", "finished": true, "hosts": ["a"]})", "\"hosts\""},
           {R"({"command": "mark-finished", "hosts": ["ch-2"], "targets": []})", "\"targets\""},
           {R"({"command": "clear"})", "clean"},
           {R"(["clean"])", "not a JSON object"}}) {
    SCOPED_TRACE(request);
    Expect(zkch_plan(client_.get(), request, nullptr), ZKCH_BAD_INPUT, message);
  }
  const Reply narrow =
      zkch_plan(client_.get(),
                R"({"command": "drop-host", "hosts": ["ch-2:9000"], "paths": ["/ch/b"]})", nullptr);
  EXPECT_THAT(narrow.fields.at("actions").as_array(), SizeIs(1));
  Expect(zkch_apply(client_.get(), narrow.raw.c_str(), R"({"dry_run": true})", nullptr),
         ZKCH_BAD_INPUT, "\"dry_run\"");
  EXPECT_TRUE(Exists(*live_, "/ch/b/replicas/r2"));
}

TEST_F(CApiTest, FixListsTheSqlThatMustFollow) {
  Put(*live_, "/ch/b/metadata", Must(live_->ReadOne("/ch/b/metadata")).data);
  Put(*live_, "/ch/b/replicas/r1/metadata_version", "0");
  const Reply plan =
      zkch_plan(client_.get(), R"({"command": "fix", "paths": ["/ch/b/replicas/r1"]})", nullptr);
  EXPECT_EQ(plan.fields.at_pointer("/sql/0/sql"), "SYSTEM RESTART REPLICA db.b");
  Expect(Run(plan), ZKCH_OK);
  EXPECT_EQ(Must(live_->ReadOne("/ch/b/replicas/r1/metadata_version")).data, "1");
}

TEST_F(CApiTest, AppliesAPlanAndUndoesIt) {
  const Reply plan = zkch_plan(client_.get(), kDropR2, nullptr);
  Expect(plan, ZKCH_OK);
  const Reply outcome = Run(plan);
  Expect(outcome, ZKCH_OK);
  EXPECT_EQ(TextOf(outcome.fields.at("journal")), journal_);
  EXPECT_EQ(outcome.fields.at("actions_done"), 2);
  Expect(zkch_orphans(client_.get(), nullptr, nullptr), ZKCH_OK);

  const Reply preview = zkch_plan_undo(client_.get(), journal_.c_str(), nullptr);
  Expect(preview, ZKCH_OK);
  EXPECT_EQ(preview.fields.at_pointer("/actions/0/type"), "restore");
  EXPECT_GE(Reply(zkch_apply(client_.get(), preview.raw.c_str(),
                             Option("journal", files_ / "other").c_str(), nullptr))
                .code,
            ZKCH_BAD_INPUT);
  EXPECT_FALSE(Exists(*live_, "/ch/a/replicas/r2"));
  Expect(zkch_undo(client_.get(), journal_.c_str(), nullptr), ZKCH_OK);
  EXPECT_TRUE(Exists(*live_, "/ch/a/replicas/r2/host"));
  EXPECT_TRUE(Exists(*live_, "/ch/b/replicas/r2/host"));
}

TEST_F(CApiTest, RestoresATableFromADump) {
  const std::string dump = files_ / "dump";
  Must(SaveDump(*live_, dump));
  RemoveAll(*live_, "/ch/a");
  const auto request = [&](const std::string& more) {
    return R"({"command": "restore", "targets": ["/ch/a"], "source": ")" + dump + "\"" + more + "}";
  };
  Expect(zkch_plan(client_.get(), request("").c_str(), nullptr), ZKCH_REFUSED);
  Expect(zkch_plan(client_.get(), request(R"(, "root": "/ch")").c_str(), nullptr), ZKCH_BAD_INPUT);
  const Reply plan =
      zkch_plan(client_.get(), request(R"(, "accept": ["stale-dump"])").c_str(), nullptr);
  Expect(Run(plan), ZKCH_OK);
  EXPECT_TRUE(Exists(*live_, "/ch/a/replicas/r2/host"));
}

TEST_F(CApiTest, GuardsRefuseAndNothingChanges) {
  Reply plan = zkch_plan(client_.get(), kDropR2, nullptr);
  ASSERT_TRUE(Activate(*live_, "/ch/b/replicas/r2", "ch-2"));
  const Contents before = ContentsOf(*live_);
  const Reply outcome = Run(plan);
  Expect(outcome, ZKCH_REFUSED);
  EXPECT_EQ(outcome.fields.at("refusals").at(0).at("code"), "server-alive");
  EXPECT_EQ(outcome.fields.at("journal"), "");

  const Reply refused = zkch_plan(client_.get(), kDropR2, nullptr);
  Expect(refused, ZKCH_REFUSED);
  Expect(Run(refused), ZKCH_REFUSED);
  plan.raw.replace(plan.raw.find("/ch/a"), 5, "/ch/c");
  Expect(Run(plan), ZKCH_BAD_INPUT, "edited");
  EXPECT_EQ(ContentsOf(*live_), before);
}

TEST_F(CApiTest, ACancelledRunNamesItsJournalAndIsResumed) {
  const Reply plan = zkch_plan(client_.get(), kDropR2, nullptr);
  const ControlHandle control = NewControl();
  ZooKeeperProxy proxy(live_.server());
  proxy.Before(Opcode::kMulti, 1, [&] { zkch_control_cancel(control.get()); });
  client_ = OpenWith("server", proxy.address() + live_.chroot());
  const Reply outcome = Run(plan, control.get());
  Expect(outcome, ZKCH_INCOMPLETE);
  EXPECT_EQ(outcome.status, "CANCELLED");
  EXPECT_EQ(TextOf(outcome.fields.at("journal")), journal_);

  const Reply left = zkch_plan_resume(client_.get(), journal_.c_str(), nullptr);
  EXPECT_THAT(left.fields.at("actions").as_array(), Not(IsEmpty()));
  Expect(zkch_resume(client_.get(), journal_.c_str(), nullptr), ZKCH_OK);
  EXPECT_FALSE(Exists(*live_, "/ch/a/replicas/r2"));
  EXPECT_FALSE(Exists(*live_, "/ch/b/replicas/r2"));
  client_.reset();
}

TEST_F(CApiTest, ReportsProgressAndKeepsADeadline) {
  const ControlHandle control = NewControl();
  Names activities;
  zkch_control_set_progress(
      control.get(),
      [](void* seen, const char* activity, uint64_t /*nodes*/) {
        static_cast<Names*>(seen)->emplace_back(activity);
      },
      &activities);
  zkch_control_set_deadline(control.get(), INT64_MAX);
  Expect(zkch_scan(client_.get(), nullptr, control.get()), ZKCH_OK);
  EXPECT_THAT(activities, Contains("scanning"));
  for (const int64_t passed : {int64_t{0}, INT64_MIN}) {
    zkch_control_set_deadline(control.get(), passed);
    EXPECT_EQ(Reply(zkch_scan(client_.get(), nullptr, control.get())).status, "DEADLINE_EXCEEDED");
  }
}

TEST_F(CApiTest, ThreadsShareAClient) {
  const Reply alone = zkch_orphans(client_.get(), nullptr, nullptr);
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const Reply reply = zkch_orphans(client_.get(), nullptr, nullptr);
      EXPECT_EQ(FindingsIn({0, reply.raw}), FindingsIn({0, alone.raw}));
    });
  }
}

Reply ViewOf(zkch_client* client, const char* name, const json::object& options = {}) {
  return zkch_view(client, name, JsonLine(options).c_str(), nullptr, nullptr, nullptr);
}

int AppendPiece(void* text, const char* piece, size_t size) {
  static_cast<std::string*>(text)->append(piece, size);
  return 0;
}

TEST(CLibraryTest, ViewsAreThoseOfTheTools) {
  const std::string capture = CapturePath("ch18-dead-host");
  const ClientHandle client = OpenWith("from", capture);
  const std::vector<std::pair<Names, json::object>> cases{
      {{"hosts"}, {}},
      {{"parts", "shop.orders"}, {{"table", "shop.orders"}}},
      {{"log", "shop.orders", "--tail=2"}, {{"table", "shop.orders"}, {"tail", 2}}},
      {{"ddl", "--all"}, {{"all", true}}},
      {{"du", "--top=1"}, {{"top", 1}}},
      {{"ls", "-lR", "/clickhouse/task_queue"},
       {{"path", "/clickhouse/task_queue"}, {"with_stats", true}, {"recursive", true}}},
      {{"schema", "shop.orders"}, {{"tables", json::array{"shop.orders"}}}},
      {{"diff", CapturePath("ch18-healthy"), "--exact"},
       {{"before", json::object{{"from", CapturePath("ch18-healthy")}}}, {"exact", true}}}};
  for (auto [words, options] : cases) {
    SCOPED_TRACE(words[0]);
    const Names args = words + Names{"--from", capture};
    const RunResult run = Tool("zkch", args + Names{"--format=json"});
    const Reply reply = ViewOf(client.get(), words[0].c_str(), options);
    Expect(reply, run.exit_code);
    EXPECT_EQ(reply.raw, run.out);
    options.insert({{"format", "text"}, {"from", capture}});
    EXPECT_EQ(ViewOf(nullptr, words[0].c_str(), options).text, Tool("zkch", args).out);
  }
  Expect(ViewOf(client.get(), "tabels"), ZKCH_BAD_INPUT, "tables");
  Expect(ViewOf(client.get(), "tables", {{"tail", 1}}), ZKCH_BAD_INPUT, "\"tail\" is not taken");
  Expect(ViewOf(client.get(), "tables", {{"from", capture}}), ZKCH_BAD_INPUT, "\"from\"");
  Expect(ViewOf(client.get(), "watch"), ZKCH_BAD_INPUT, "needs a sink");
  Expect(ViewOf(client.get(), "ddl", {{"wait_limit", "1s"}}), ZKCH_BAD_INPUT,
         R"(option "wait_limit" needs option "wait")");
  EXPECT_THAT(Tool("zkch", {"ddl", "--wait-limit=1s", "--from", capture}),
              Exits(2, "--wait-limit needs --wait"));
  Expect(zkch_view(nullptr, nullptr, nullptr, nullptr, nullptr, nullptr), ZKCH_BAD_INPUT, "NULL");
}

TEST_F(CApiTest, EditsBytesAndUndoesAPartInMemory) {
  const SavedTree saved(*live_);
  zkch_client* opened = nullptr;
  const std::string source = JsonLine({{"from", saved.path()}, {"writable", true}});
  Expect(zkch_open(source.c_str(), nullptr, &opened), ZKCH_OK);
  client_.reset(opened);
  const char* create = R"({"command": "create", "targets": ["/x/y"], "parents": true,
                           "value": "\u0000 IDENTIFIED BY 'secret'"})";
  const Reply plan = zkch_plan(opened, create, nullptr);
  EXPECT_THAT(plan.text, Not(HasSubstr("secret")));
  Expect(zkch_apply(opened, plan.raw.c_str(), Option("journal", files_ / "edit").c_str(), nullptr),
         ZKCH_OK);
  std::string bytes;
  Expect(zkch_view(opened, "get", R"({"path": "/x/y", "raw": true, "format": "text"})", AppendPiece,
                   &bytes, nullptr),
         ZKCH_OK);
  EXPECT_EQ(bytes, std::string(1, '\0') + " IDENTIFIED BY 'secret'");
  Expect(zkch_plan(opened, R"({"command": "set", "targets": ["/x"]})", nullptr), ZKCH_BAD_INPUT,
         "\"value\"");

  Expect(Run(zkch_plan(opened, kDropR2, nullptr)), ZKCH_OK);
  Expect(zkch_undo_paths(opened, journal_.c_str(), R"({"paths": []})", nullptr), ZKCH_BAD_INPUT);
  const char* only_b = R"({"paths": ["/ch/b"]})";
  EXPECT_THAT(Reply(zkch_plan_undo_paths(opened, journal_.c_str(), only_b, nullptr)).text,
              AllOf(HasSubstr("/ch/b/replicas/r2"), Not(HasSubstr("restore /ch/a"))));
  Expect(zkch_undo_paths(opened, journal_.c_str(), only_b, nullptr), ZKCH_OK);
  Expect(ViewOf(opened, "show", {{"path", "/ch/b/replicas/r2"}}), ZKCH_OK);
  Expect(ViewOf(opened, "show", {{"path", "/ch/a/replicas/r2"}}), ZKCH_BAD_INPUT);
  EXPECT_TRUE(Exists(*live_, "/ch/a/replicas/r2"));
}

TEST_F(CApiTest, WatchesThroughALostConnection) {
  ZooKeeperProxy proxy(live_.server());
  const ClientHandle client = OpenWith("server", proxy.address() + live_.chroot());
  Names notes;
  zkch_set_notes(
      client.get(), [](void* all, const char* note) { static_cast<Names*>(all)->push_back(note); },
      &notes);
  std::vector<json::value> events;
  std::function<int(std::string_view)> on_line = [&](std::string_view line) {
    events.push_back(json::parse(line));
    if (events.size() > 1) return 1;
    proxy.CutAll();
    Activate(*live_, "/ch/b/replicas/r2", "ch-2");
    return 0;
  };
  const zkch_sink_fn sink = [](void* call, const char* piece, size_t size) {
    return (*static_cast<decltype(on_line)*>(call))({piece, size});
  };
  const Reply reply =
      zkch_view(client.get(), "watch", R"({"interval": "1ms", "max_busy_percent": 100})", sink,
                &on_line, nullptr);
  EXPECT_EQ(reply.status, "CANCELLED");
  ASSERT_THAT(events, SizeIs(2));
  EXPECT_THAT(JsonLine(events[0].at("appeared")), HasSubstr("/ch/b/replicas/r2"));
  EXPECT_THAT(JsonLine(events[1].at("cleared")), HasSubstr("/ch/b/replicas/r2"));
  EXPECT_THAT(notes, ElementsAre(StartsWith("lost"), StartsWith("connected again")));
}

}  // namespace
}  // namespace zkch::test::c_api
