// Clusters that have grown out of hand, each at its size and at a tenth of it.
#include <algorithm>

#include "measure.h"
#include "scenarios.h"
#include "server.h"
#include "sick_tree.h"

namespace zkch::bench {
namespace {

using Words = std::vector<std::string>;

constexpr double kGrowthTarget = 12;

class SickDump {
 public:
  explicit SickDump(const SickTree& tree) { WriteSickDump(tree, path()); }

  std::string path() const { return files_ / "dump"; }

  Words Command(const std::string& program, Words words) const {
    words.insert(words.begin(), test::ProgramPath(program));
    words.insert(words.end(), {"--from", path()});
    return words;
  }

  // The least CPU time of up to three runs, of which only short ones are repeated.
  Run Time(const std::string& program, const Words& words, int exit_code = 0) const {
    Run best = RunTimed(Command(program, words), exit_code);
    for (int i = 1; i < 3 && best.cpu_seconds * i < 2; ++i) {
      best = std::ranges::min(best, RunTimed(Command(program, words), exit_code), {},
                              &Run::cpu_seconds);
    }
    return best;
  }

 private:
  test::TempDir files_;
};

void ShowRun(std::string_view what, const Run& run) {
  Figure(what, fmt::format("{:.2f} s of CPU, {:.0f} MiB", run.cpu_seconds, run.peak_mib));
}

void ShowGrowth(std::string_view what, const Run& whole, const Run& tenth) {
  ShowRun(what, whole);
  // The clock of /usr/bin/time ticks in hundredths.
  AtMost("  its time against a tenth of the input",
         whole.cpu_seconds / std::max(tenth.cpu_seconds, 0.01), kGrowthTarget, " times");
}

void BenchInventory(double scale) {
  const size_t tables = Scaled(10'000, scale);
  Heading(fmt::format("sick: {} tables, with the inventory of one server", tables));
  const SickDump whole({.tables = tables, .parts = 0, .log = 0});
  const SickDump tenth({.tables = Scaled(tables, 0.1), .parts = 0, .log = 0});
  const auto with_inventory = [](const SickDump& dump) {
    return dump.Time("zkch-orphans", {"--inventory", "ch-1=" + dump.path() + ".inv"}, 1);
  };
  const Run without = whole.Time("zkch-orphans", {}, 1);
  const Run with = with_inventory(whole);
  ShowRun("zkch-orphans", without);
  ShowGrowth("zkch-orphans --inventory", with, with_inventory(tenth));
  AtMost("  its time against the run without", with.cpu_seconds / without.cpu_seconds, 1.5,
         " times");
}

void BenchMutations(double scale) {
  const size_t parts = Scaled(10'000, scale);
  const size_t mutations = Scaled(1000, scale);
  Heading(fmt::format("sick: {} mutations that wait for {} parts", mutations, parts));
  const SickDump whole({.big_parts = parts, .mutations = mutations});
  const Run doctor = whole.Time("zkch", {"doctor"}, 1);
  ShowRun("zkch doctor", doctor);
  for (const std::string format : {"text", "json"}) {
    // JSON names each part for each mutation, so a tenth of both would be a hundredth of it.
    const SickDump tenth({.big_parts = format == "json" ? parts : Scaled(parts, 0.1),
                          .mutations = Scaled(mutations, 0.1)});
    const Words words{"mutations", "--format", format};
    const Run run = whole.Time("zkch", words);
    ShowGrowth("zkch mutations --format " + format, run, tenth.Time("zkch", words));
    AtMost("  its memory against the doctor's", run.peak_mib / doctor.peak_mib, 2, " times");
  }
}

void BenchTasks(double scale) {
  const size_t tasks = Scaled(100'000, scale);
  Heading(fmt::format("sick: {} DDL tasks that wait for a dead host", tasks));
  const SickDump whole({.tasks = tasks});
  const SickDump tenth({.tasks = Scaled(tasks, 0.1)});
  const Run loading = whole.Time("zkch", {"ls", "/"});
  ShowRun("loading the dump", loading);
  for (const Words& words :
       {Words{"doctor"}, Words{"report", "--output", whole.path() + ".html"}}) {
    const int exit_code = words[0] == "doctor" ? 1 : 0;
    const Run run = whole.Time("zkch", words, exit_code);
    ShowGrowth("zkch " + words[0], run, tenth.Time("zkch", words, exit_code));
    AtMost("  its time against loading", run.cpu_seconds / loading.cpu_seconds, 3, " times");
    AtMost("  its memory against loading", run.peak_mib / loading.peak_mib, 2, " times");
  }
}

void BenchLongPlan(double scale) {
  const size_t count = Scaled(1000, scale);
  Heading(fmt::format("sick: a dead host that owes {0} tasks, and has {0} replicas", count));
  const SickDump whole({.tables = count, .tasks = count, .unique = 10});
  const SickDump tenth({.tables = Scaled(count, 0.1), .tasks = Scaled(count, 0.1), .unique = 10});
  const Words words{"drop-host", "ch-3", "--accept", "data-loss=/clickhouse/tables"};
  ShowGrowth("zkch drop-host", whole.Time("zkch", words), tenth.Time("zkch", words));
  const std::string plan = test::RunProgram(whole.Command("zkch", words)).out;
  AtMost("  its plan", static_cast<double>(std::ranges::count(plan, '\n')), 99, " lines");
}

void BenchOneTable(double scale) {
  BenchServer bench;
  const size_t tables = Scaled(5000, scale);
  Heading(fmt::format("sick: one of {} tables, on a server", tables));
  std::vector<std::unique_ptr<TreeWriter>> sessions;  // They own the ephemeral nodes.
  const auto fill = [&](const std::string& chroot, size_t count) {
    bench.filler.Add(chroot);
    bench.filler.Finish();
    std::string address = bench.server.address() + chroot;
    Filler filler(*sessions.emplace_back(test::Must(Connect(
        test::Must(ParseEnsembleAddress(address)), {absl::Seconds(60), Reader::kClassic}))));
    FillSickTree({.tables = count}, filler);
    return address;
  };
  const std::string whole = fill("/whole", tables);
  const std::string tenth = fill("/tenth", Scaled(tables, 0.1));
  const auto time = [](const std::string& address, Words words) {
    words.insert(words.begin(), test::ProgramPath("zkch"));
    words.insert(words.end(), {"--server", address, "--timeout", "60s"});
    return MedianOfThree(words).seconds;
  };
  const double all = time(whole, {"tables"});
  Figure("zkch tables", fmt::format("{:.2f} s", all));
  AtMost("  its time against a tenth of the input", all / time(tenth, {"tables"}), kGrowthTarget,
         " times");
  for (const std::string view : {"replicas", "queue", "mutations", "log", "parts"}) {
    const double one = time(whole, {view, kFirstSickTable});
    AtMost("zkch " + view + " PATH, against zkch tables", 100 * one / all, 20, "%");
    AtMost("  its time against a tenth of the input", one / time(tenth, {view, kFirstSickTable}),
           kGrowthTarget, " times");
  }
}

}  // namespace

void BenchSick(double scale) {
  BenchInventory(scale);
  BenchMutations(scale);
  BenchTasks(scale);
  BenchLongPlan(scale);
  BenchOneTable(scale);
}

}  // namespace zkch::bench
