// What a long-lived service relies on.
#include "zkch/service.h"

#include <absl/time/clock.h>

#include <filesystem>
#include <regex>

#include "base/json.h"
#include "base/status.h"
#include "support/faulty_tree.h"
#include "support/proxy.h"
#include "support/trees.h"

namespace zkch::test::service {
namespace {

using enum absl::StatusCode;

Request DropOf(const std::string& host) { return {.repair = Repair::kDropHost, .hosts = {{host}}}; }

Names IdsOf(const std::vector<Finding>& findings) {
  Names ids;
  ids.reserve(findings.size());
  for (const Finding& finding : findings) ids.push_back(finding.kind + " " + finding.path);
  return ids;
}

class ServiceTest : public ::testing::Test {
 protected:
  std::string SaveTwoTables() const {
    MemoryTree tree;
    for (const char* table : {"/ch/a", "/ch/b"})
      AddTable(tree, table, {{"r1", "ch-1", true}, {"r2", "ch-2", true}});
    Must(SaveDump(tree, files_ / "dump"));
    return files_ / "dump";
  }

  std::string StateOf(const std::string& host) const {
    return std::string(
        ToString(Must(CheckHostRemoval(client_, DropOf(host), files_.path())).state));
  }

  Plan StopAndPlan() const {
    Must(SimulateHostStop(client_, {"ch-2"}));
    return Must(client_.MakePlan(DropOf("ch-2")));
  }

  TempDir files_;
  const std::string dump_ = SaveTwoTables();
  const Client client_ = Must(Client::Open({.from = dump_, .writable = true}));
  MemoryTree& tree_ = *client_.memory_tree();
};

TEST_F(ServiceTest, OnlyAWritableCopyChanges) {
  const std::string before = ReadText(dump_);
  const Plan plan = StopAndPlan();
  const Client plain = Must(Client::Open({.from = dump_}));
  EXPECT_THAT(plain.Apply(plan).status, FailsWith(kInvalidArgument, "writable"));
  EXPECT_THAT(SimulateHostStop(plain, {"ch-2"}), FailsWith(kInvalidArgument, "writable"));
  EXPECT_THAT(Client::Open({.server = LoopbackAddress(FreePort()), .writable = true}),
              FailsWith(kInvalidArgument, "needs a dump"));
  Must(client_.Apply(plan, {files_ / "run"}).status);
  EXPECT_FALSE(Exists(tree_, "/ch/a/replicas/r2"));
  EXPECT_TRUE(Exists(tree_, "/ch/a/replicas/r1/is_active"));
  EXPECT_EQ(ReadText(dump_), before);
}

TEST_F(ServiceTest, TellsAFinishedRemovalFromAWrongName) {
  EXPECT_EQ(StateOf("ch-2"), "alive");
  const Plan plan = StopAndPlan();
  EXPECT_EQ(StateOf("ch-2"), "pending");

  // Once both replicas are fenced, nothing in the tree names the host.
  const Control fenced{.cancelled = [&] { return !Exists(tree_, "/ch/b/replicas/r2/host"); }};
  const Outcome stopped = client_.Apply(plan, {.journal = files_ / "run", .control = fenced});
  EXPECT_THAT(stopped.unfinished, SizeIs(2));
  EXPECT_EQ(StateOf("ch-2"), "interrupted");
  Must(client_.Resume(stopped.journal).status);
  WriteText(files_ / "killed-at-once", ReadText(stopped.journal).substr(0, 600));
  EXPECT_EQ(StateOf("CH-2"), "done");
  EXPECT_EQ(StateOf("ch-22"), "unknown");
  EXPECT_EQ(StateOf("ch-"), "unknown");

  // The journal says nothing of another ensemble, and an unreadable node may hide the host.
  MemoryTree other;
  Put(other, "/first");
  AddTable(other, "/ch/a", {{"r1", "ch-1", true}});
  Must(SaveDump(other, files_ / "other"));
  const Client elsewhere = Must(Client::Open({.from = files_ / "other"}));
  const HostRemoval removal = Must(CheckHostRemoval(elsewhere, DropOf("ch-2"), files_.path()));
  EXPECT_EQ(removal.state, RemovalState::kUnknown);
  EXPECT_THAT(removal.hint, HasSubstr("ch-1:9000"));
  tree_.SetUnreadable("/ch/b", absl::PermissionDeniedError("no"));
  EXPECT_THAT(CheckHostRemoval(client_, DropOf("ch-2"), files_.path()), FailsWith(kDataLoss, ""));
  EXPECT_THAT(client_.AwaitSilence(DropOf("ch-2"), {}), FailsWith(kUnavailable, "/ch/b"));
}

TEST_F(ServiceTest, WaitingForAnUnknownHostFailsAsPlanningDoes) {
  for (const auto& [host, says] : {std::pair{"ch-9", "ch-2:9000"}, {"ch-2:9000", "holds a port"}}) {
    const absl::Status waited = client_.AwaitSilence(DropOf(host), absl::Hours(1)).status();
    EXPECT_THAT(waited, FailsWith(kNotFound, says));
    EXPECT_EQ(waited, client_.MakePlan(DropOf(host)).status());
  }
  EXPECT_THAT(Must(client_.FindOrphans({.evidence = {.gone_hosts = {{"ch-2:9000"}}}})).warnings,
              ElementsAre(HasSubstr("holds a port")));
  EXPECT_FALSE(Must(client_.AwaitSilence(DropOf("ch-2"), {})));
}

TEST_F(ServiceTest, TheLoserOfARaceListsNothingAsUnfinished) {
  const Plan plan = StopAndPlan();
  // Just before its first write, another run fences both replicas, and this one is told to stop.
  bool overtaken = false;
  const auto overtake = [&](const std::string&) {
    const Control fenced{.cancelled = [&] { return !Exists(tree_, "/ch/b/replicas/r2/host"); }};
    EXPECT_THAT(Apply(tree_, plan, {.journal = files_ / "won", .control = fenced}).unfinished,
                SizeIs(2));
  };
  FaultyTree loser(tree_, [&](size_t, const Transaction&) {
    overtaken = true;
    return Fault::kNone;
  });
  const Outcome lost = Apply(loser, plan,
                             {.journal = files_ / "lost",
                              .on_journal = overtake,
                              .control = {.cancelled = [&] { return overtaken; }}});
  EXPECT_FALSE(lost.status.ok());
  EXPECT_EQ(lost.nodes_changed, 0);
  EXPECT_THAT(lost.unfinished, IsEmpty());
}

TEST_F(ServiceTest, ALostReplyCountsAsAWrite) {
  const Plan plan = StopAndPlan();
  FaultyTree unsure(tree_, [](size_t, const Transaction&) { return Fault::kLostReply; });
  const Control after_one{.cancelled = [&] { return unsure.steps() > 0; }};
  const Outcome outcome = Apply(unsure, plan, {.journal = files_ / "run", .control = after_one});
  EXPECT_EQ(outcome.nodes_changed, 0);
  EXPECT_THAT(outcome.unfinished, Not(IsEmpty()));
}

// As Go does with a map[string]any: sorted keys, and every number a double.
json::value AsGoKeepsIt(const json::value& value) {
  if (value.is_number()) return value.to_number<double>();
  if (const json::array* items = value.if_array()) {
    json::array copy;
    for (const json::value& item : *items) copy.push_back(AsGoKeepsIt(item));
    return copy;
  }
  if (!value.is_object()) return value;
  std::map<std::string, json::value> sorted;
  for (const auto& field : value.get_object()) sorted[field.key()] = AsGoKeepsIt(field.value());
  return json::object(sorted.begin(), sorted.end());
}

TEST_F(ServiceTest, APlanSurvivesAnotherJsonLibraryButNoEdit) {
  Plan plan = StopAndPlan();
  plan.actions[0].czxid = (int64_t{1} << 60) + 1;
  plan.request.check.min_age = absl::InfiniteDuration();
  plan.notes = {"<é\u2028😀> \x1b\xff"};
  plan.next = {{"why", "zkch hosts"}};
  for (const std::string& text : {PlanToJson(plan), ReadText(DataPath("formats/plan-v1.json"))}) {
    const json::value again = AsGoKeepsIt(json::parse(text));
    for (const std::string& written : {json::serialize(again), JsonLine(again)})
      EXPECT_EQ(PlanToJson(Must(PlanFromJson(written))), PlanToJson(Must(PlanFromJson(text))));
    const std::vector<std::function<void(json::object&)>> edits{
        [](json::object& action) { action["czxid"] = action["czxid"].as_double() * 2; },
        [](json::object& action) { action["czxid"] = action["czxid"].as_double() * 1.0000001; },
        [](json::object& action) { action["path"] = "/ch/a/replicas/r1"; },
        [](json::object& action) { action["more"] = 1; },
        [](json::object& action) { action.erase("premises"); }};
    for (const auto& edit : edits) {
      json::value edited = again;
      edit(edited.at("actions").at(0).as_object());
      EXPECT_THAT(PlanFromJson(JsonLine(edited)), FailsWith(kInvalidArgument, "checksum"));
    }
  }
}

TEST_F(ServiceTest, OnlyAWholeScanClearsAFinding) {
  FindingTracker tracker;
  const auto update = [&] { return tracker.Update(client_.Diagnose()); };
  update();
  Must(SimulateHostStop(client_, {"ch-2"}));
  const std::string dead = "inactive-replica /ch/b/replicas/r2";
  EXPECT_THAT(IdsOf(update().appeared), Contains(dead));
  EXPECT_THAT(update().appeared, IsEmpty());
  const CheckOptions gone{.evidence = {.gone_hosts = {{"ch-2"}}}};
  EXPECT_THAT(IdsOf(tracker.Update(client_.Diagnose(gone)).changed), Contains(dead));

  for (const absl::Status& error :
       {absl::PermissionDeniedError("no"), absl::UnavailableError("")}) {
    tree_.SetUnreadable("/ch/b", error);
    const FindingChanges changes = update();
    EXPECT_FALSE(changes.status.ok());
    EXPECT_THAT(changes.cleared, IsEmpty());
    EXPECT_THAT(changes.changed, IsEmpty());
  }
  tree_.SetUnreadable("/ch/b", absl::OkStatus());
  Activate(tree_, "/ch/b/replicas/r2", "ch-2");
  EXPECT_THAT(IdsOf(update().cleared), Contains(dead));
}

TEST_F(ServiceTest, AServersSilenceDoesNotClearWhatItsAnswerShowed) {
  Must(SimulateHostStop(client_, {"ch-2"}));
  Diagnosis diagnosis = Must(client_.Diagnose());
  diagnosis.report.findings.push_back({"part-not-on-disk", "/ch/a/replicas/r1"});
  ServerAnswers& server = diagnosis.options.evidence.answers.emplace_back();
  server.state = ServerAnswers::State::kAnswered;
  FindingTracker tracker;
  tracker.Update(diagnosis);

  diagnosis.report.findings.clear();
  server.state = ServerAnswers::State::kSilent;
  EXPECT_THAT(IdsOf(tracker.Update(diagnosis).cleared),
              AllOf(Not(IsEmpty()), Each(Not(StartsWith("part-not-on-disk")))));
  server.state = ServerAnswers::State::kAnswered;
  EXPECT_THAT(IdsOf(tracker.Update(diagnosis).cleared),
              ElementsAre("part-not-on-disk /ch/a/replicas/r1"));
}

TEST_F(ServiceTest, AWatchRestsInProportionToItsScans) {
  // Only lower bounds on time, which a loaded machine cannot break.
  constexpr absl::Duration kScan = absl::Milliseconds(20);
  bool slept = false;
  std::optional<absl::Time> told;
  std::optional<absl::Duration> pause;
  Control control{.cancelled = [&] { return pause.has_value(); }};
  control.on_progress = [&](const Progress&) {
    if (!std::exchange(slept, true)) absl::SleepFor(kScan);
    if (told) pause = absl::Now() - *told;
  };
  const absl::Time start = absl::Now();
  const auto tell = [&](const FindingChanges&) {
    told = start;
    return absl::OkStatus();
  };
  Must(WatchFindings(client_, {.interval = absl::Milliseconds(1)}, tell, control));
  EXPECT_GE(pause, 10 * kScan);
  EXPECT_THAT(WatchFindings(client_, {.check = {.paths = {"/typo"}}}, tell, {}),
              FailsWith(kNotFound, "/typo"));
}

TEST(ServiceNotesTest, TellOfALostConnectionAndOfTheNextOne) {
  const LiveTree live;
  AddTable(*live, "/t", {{"r1", "ch-1", true}});
  ZooKeeperProxy proxy(live.server());
  for (const Reader reader : {Reader::kBulk, Reader::kClassic}) {
    Names notes;
    const ConnectOptions options{absl::Minutes(1), reader, 0,
                                 [&](const std::string& note) { notes.push_back(note); }};
    const Client client =
        Must(Client::Open({.server = proxy.address() + live.chroot(), .connection = options}));
    Must(client.Scan());
    EXPECT_THAT(notes, IsEmpty());
    proxy.CutAll();
    Must(client.Scan());
    EXPECT_THAT(notes, ElementsAre("lost the connection to " + proxy.address(),
                                   "connected again, to " + proxy.address()));
  }
}

TEST_F(ServiceTest, ErrorsNameOptionsAndNotFlags) {
  EXPECT_EQ(Message(BadInput("--log-dir {} -- or --gone-host: zkch dump --output x", "--at")),
            R"(option "log_dir" --at -- or option "gone_hosts": zkch dump --output x)");
  EXPECT_THAT(Must(client_.MakePlan(DropOf("ch-2"))).status().ToString(),
              AllOf(HasSubstr(R"(option "accept" owner-alive)"), Not(HasSubstr("--"))));
}

// A statement that makes an error or a refusal must pass any flag in it through FormatMessage.
TEST(ServiceSourceTest, NoErrorOrRefusalHoldsABareFlag) {
  const std::regex flag(R"("[^"\n]*--[a-z])");
  const std::regex bypasses(R"(absl::\w+Error\(|Refus(al|e)\()");
  size_t seen = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(SourcePath("src"))) {
    if (!file.is_regular_file()) continue;
    const std::string text = ReadText(file.path());
    for (size_t at = text.find("--"); at != text.npos; at = text.find("--", at + 2)) {
      const size_t start = text.rfind(";\n", at) + 1;
      const std::string statement = text.substr(start, at + 3 - start);
      if (!std::regex_search(statement, flag) || !std::regex_search(statement, bypasses)) continue;
      ++seen;
      EXPECT_THAT(statement, HasSubstr("FormatMessage(")) << file.path();
    }
  }
  EXPECT_GT(seen, 5);
}

}  // namespace
}  // namespace zkch::test::service
