// Deadlines, cancellation, progress and exceptions, at the front door.
#include <absl/time/clock.h>

#include <future>

#include "support/process.h"
#include "support/proxy.h"
#include "support/trees.h"
#include "zkch/monitor/page.h"
#include "zkch/statements.h"
#include "zkch/view/diff.h"

namespace zkch::test {
namespace {

using LongCall = std::function<absl::Status(const Client&, const Control&)>;

std::map<std::string, LongCall> LongCalls() {
  const Request request{Repair::kDropReplica, {"/t/replicas/r2"}};
  const DumpSink discard = [](std::string_view) { return absl::OkStatus(); };
  return {
      {"Scan", [](auto& c, auto& control) { return c.Scan({}, control).status(); }},
      {"FindOrphans",
       [](auto& c, auto& control) { return c.FindOrphans({}, {}, control).status(); }},
      {"Diagnose", [](auto& c, auto& control) { return c.Diagnose({}, {}, control).status(); }},
      {"MakePlan", [=](auto& c, auto& control) { return c.MakePlan(request, control).status(); }},
      {"MakePage", [](auto& c, auto& control) { return MakePage(c, {}, {}, control).status(); }},
      {"RunPreflight",
       [](auto& c, auto& control) {
         return RunPreflight(c, "DROP TABLE t", {}, {}, control).status();
       }},
      {"WriteDump",
       [=](auto& c, auto& control) { return WriteDump(c.tree(), discard, {}, control).status(); }},
      {"MeasureUsage",
       [](auto& c, auto& control) { return MeasureUsage(c.tree(), {}, 5, control).status(); }},
      {"ScanForDiff",
       [](auto& c, auto& control) { return ScanForDiff(c.tree(), {}, control).status(); }},
  };
}

class ControlTest : public ::testing::Test {
 protected:
  ControlTest() { AddTable(*live_, "/t", {{"r1", "ch1", true}, {"r2", "ch2"}}); }

  Source ThroughProxy(Reader reader = Reader::kBulk) const {
    return {.server = proxy_.address() + live_.chroot(), .connection = {absl::Minutes(10), reader}};
  }

  LiveTree live_;
  ZooKeeperProxy proxy_{live_.server()};
  const Client client_ = Must(Client::Open(ThroughProxy()));
};

TEST_F(ControlTest, EveryLongCallReportsProgressAndStops) {
  for (const auto& [name, call] : LongCalls()) {
    SCOPED_TRACE(name);
    int reports = 0;
    Must(call(client_, {.on_progress = [&](const Progress&) { ++reports; }}));
    EXPECT_GT(reports, 0);
    EXPECT_THAT(call(client_, {.cancelled = [] { return true; }}),
                FailsWith(absl::StatusCode::kCancelled, ""));
    EXPECT_THAT(call(client_, {.deadline = absl::Now()}),
                FailsWith(absl::StatusCode::kDeadlineExceeded, "deadline"));
  }
}

TEST_F(ControlTest, NoExceptionGetsOut) {
  for (const auto& [name, call] : LongCalls()) {
    SCOPED_TRACE(name);
    EXPECT_THAT(call(client_, {.on_progress = [](const Progress&) { throw std::bad_alloc(); }}),
                FailsWith(absl::StatusCode::kResourceExhausted, "out of memory"));
    EXPECT_THAT(call(client_, {.cancelled = []() -> bool { throw std::logic_error("mine"); }}),
                FailsWith(absl::StatusCode::kInternal, "mine"));
  }
  EXPECT_THAT(Must(client_.FindOrphans()).findings, SizeIs(1));
}

TEST_F(ControlTest, AnExceptionInARunKeepsItsJournal) {
  const TempDir files;
  const Plan plan = Must(client_.MakePlan({Repair::kDropReplica, {"/t/replicas/r2"}}));
  const auto throw_once_fenced = [&](const Progress&) {
    if (!Exists(*live_, "/t/replicas/r2/host")) throw std::logic_error("mine");
  };
  const Outcome outcome =
      client_.Apply(plan, {.journal = files / "j", .control = {.on_progress = throw_once_fenced}});
  EXPECT_THAT(outcome.status, FailsWith(absl::StatusCode::kInternal, "mine"));
  EXPECT_THAT(outcome.unfinished, ElementsAre("/t/replicas/r2"));
  Must(client_.Resume(outcome.journal).status);
  EXPECT_FALSE(Exists(*live_, "/t/replicas/r2"));
}

TEST_F(ControlTest, AnExceptionThatAnInnerCallCaughtFailsTheOuterOne) {
  // Stands for a parser that runs out of memory, and whose failure passes for an answer.
  const auto swallow = [](const Progress&) {
    Control{.cancelled = []() -> bool { throw std::bad_alloc(); }}.Check().IgnoreError();
  };
  const auto out_of_memory = FailsWith(absl::StatusCode::kResourceExhausted, "out of memory");
  EXPECT_THAT(client_.FindOrphans({}, {}, {.on_progress = swallow}), out_of_memory);

  const TempDir files;
  const Contents before = ContentsOf(*live_);
  const Plan plan = Must(client_.MakePlan({Repair::kDropReplica, {"/t/replicas/r2"}}));
  const Outcome outcome =
      client_.Apply(plan, {files / "j", [&](const std::string&) { swallow({}); }});
  EXPECT_THAT(outcome.status, out_of_memory);
  EXPECT_EQ(ContentsOf(*live_), before);
}

TEST_F(ControlTest, WhoeverIsToldOfTheJournalCanStillPreventEveryChange) {
  const TempDir files;
  const Contents before = ContentsOf(*live_);
  const Plan plan = Must(client_.MakePlan({Repair::kDropReplica, {"/t/replicas/r2"}}));
  bool told = false;
  const Outcome outcome =
      client_.Apply(plan, {.journal = files / "j",
                           .on_journal = [&](const std::string&) { told = true; },
                           .control = {.cancelled = [&] { return told; }}});
  EXPECT_THAT(outcome.status, FailsWith(absl::StatusCode::kCancelled, ""));
  EXPECT_EQ(ContentsOf(*live_), before);
}

TEST_F(ControlTest, ACallbackThatUsesTheBusyClientGetsAnErrorAndNoDeadlock) {
  proxy_.BlackHole();
  absl::Status inner;
  const auto meddle = [&] {
    inner = client_.tree().ReadOne("/").status();
    return true;
  };
  EXPECT_THAT(client_.Scan({}, {.cancelled = meddle}), FailsWith(absl::StatusCode::kCancelled, ""));
  EXPECT_THAT(inner, FailsWith(absl::StatusCode::kUnavailable, "a callback"));
}

TEST_F(ControlTest, ContradictedEvidenceDoesNotLookHealthy) {
  const Report report = Must(client_.FindOrphans({.evidence = {.gone_hosts = {{"ch1"}}}}));
  EXPECT_THAT(report.status(), FailsWith(absl::StatusCode::kFailedPrecondition, "is_active"));
}

TEST_F(ControlTest, WhatLooksLikeALimitAndIsNoneIsRefused) {
  const auto bad = [](const char* text) {
    return FailsWith(absl::StatusCode::kInvalidArgument, text);
  };
  const Selector old{.older_than = absl::Hours(1)};
  EXPECT_THAT(client_.MakePlan({.repair = Repair::kRemoveTasks, .hosts = {{"ch2"}}, .select = old}),
              bad("no hosts"));
  EXPECT_THAT(
      client_.MakePlan({.repair = Repair::kRemoveTasks, .select = old, .check = {.paths = {"/t"}}}),
      bad("not paths"));
  EXPECT_THAT(client_.MakePlan({.repair = Repair::kClean, .queue = "/t"}), bad("no queue"));
}

// Were the deadline not heeded, these would end with Unavailable, after the timeout.
TEST_F(ControlTest, ADeadlineEndsTheWaitForASilentServer) {
  const auto soon = [] { return Control{.deadline = absl::Now() + absl::Milliseconds(300)}; };
  const auto too_late = FailsWith(absl::StatusCode::kDeadlineExceeded, "deadline");
  for (const Reader reader : {Reader::kBulk, Reader::kClassic}) {
    const Client client = Must(Client::Open(ThroughProxy(reader)));
    const Opcode read = reader == Reader::kBulk ? Opcode::kMultiRead : Opcode::kGetData;
    proxy_.Before(read, 1, [&] { proxy_.BlackHole(); });
    const auto once_silent = [&, reads = proxy_.Count(read)] { return proxy_.Count(read) > reads; };
    EXPECT_THAT(client.Scan({}, {.cancelled = once_silent}),
                FailsWith(absl::StatusCode::kCancelled, ""));
    EXPECT_THAT(client.Scan({}, soon()), too_late);
    EXPECT_THAT(Client::Open(ThroughProxy(reader), soon()), too_late);
    proxy_.BlackHole(false);
    EXPECT_THAT(Must(client.FindOrphans()).findings, SizeIs(1));
  }
}

TEST_F(ControlTest, ADeadlineEndsTheWaitBehindAnotherThread) {
  std::promise<void> release;
  const int syncs = proxy_.Count(Opcode::kSync);
  proxy_.Before(Opcode::kSync, 1, [&] { release.get_future().wait(); });
  auto held = std::async(std::launch::async, [&] { return client_.Scan(); });
  WaitUntil([&] { return proxy_.Count(Opcode::kSync) > syncs; }, "the first call");
  EXPECT_THAT(client_.Scan({}, {.deadline = absl::Now()}),
              FailsWith(absl::StatusCode::kDeadlineExceeded, "deadline"));
  release.set_value();
  EXPECT_THAT(Must(held.get()).tables, SizeIs(1));
}

TEST_F(ControlTest, MalformedPathsAreRefusedAndNeverNarrowToNothing) {
  const auto bad = FailsWith(absl::StatusCode::kInvalidArgument, "");
  for (const char* path : {"", "t", "/t//replicas"}) {
    SCOPED_TRACE(path);
    EXPECT_THAT(client_.Scan({.root = path}), bad);
    EXPECT_THAT(client_.Scan({.exclude = {path}}), bad);
    EXPECT_THAT(client_.FindOrphans({.paths = {path}}), bad);
    EXPECT_THAT(client_.MakePlan({.check = {.paths = {path}}}), bad);
    EXPECT_THAT(client_.MakePlan({.scan = {.exclude = {path}}}), bad);
    EXPECT_THAT(client_.MakePlan({Repair::kDropReplica, {path}}), bad);
  }
}

}  // namespace
}  // namespace zkch::test
