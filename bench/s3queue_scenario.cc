#include "measure.h"
#include "scenarios.h"
#include "server.h"

namespace zkch::bench {
namespace {

// A queue whose only table was on the machine `dead`.
void AddDeadQueue(Filler& filler, const std::string& root, size_t files) {
  constexpr std::string_view kUuid = "5c1f0a52-7d0e-4b57-9a3e-0f6f6c1d2e3a";
  filler.Add(root);
  filler.Add(root + "/metadata", R"({"mode":"unordered","format_name":"CSV"})");
  filler.Add(root + "/registry", fmt::format("1\ndead\n{0}\n{0}\n", kUuid));
  for (const char* child : {"/processed", "/processing", "/failed"}) filler.Add(root + child);
  for (uint64_t i = 0; i < files; ++i) {
    filler.Add(
        fmt::format("{}/processed/{}", root, 10'000'000'000'000'000'000U + i),
        fmt::format(R"({{"file_path":"events/{}.csv","last_exception":"",)"
                    R"("last_processed_timestamp":1798368767,"processor_id":"","retries":0}})",
                    i));
  }
  filler.Finish();
}

}  // namespace

void BenchS3Queue(double scale) {
  BenchServer bench;
  const size_t files = Scaled(200'000, scale);
  Heading(fmt::format("s3queue: a dead queue with {} processed files", files));
  bench.filler.AddTable("/table", 1, 1, /*one_dead=*/false);
  const auto find_and_remove = [&](const std::string& root, size_t count) {
    AddDeadQueue(bench.filler, root, count);
    const Run doctor = MedianOfThree(bench.Command("zkch", {"doctor"}), 1);
    const Run removal = RunTimed(bench.Command(
        "zkch", {"clean", "--gone-host", "dead", "--accept", "data-loss", "--apply"}));
    if (test::Must(bench.tree->Find(root))) throw std::runtime_error(root + " is still there");
    return std::pair(doctor, removal);
  };
  const auto [small_doctor, small_removal] = find_and_remove("/small", files / 10);
  const auto [doctor, removal] = find_and_remove("/large", files);
  AtMost("the doctor's CPU time, against a tenth of the files",
         doctor.cpu_seconds / small_doctor.cpu_seconds, 1.5, " times");
  Rate("zkch clean, with guards and journal", files, removal.seconds);
  Figure("its memory for a tenth of the files", fmt::format("{:.0f} MiB", small_removal.peak_mib));
  AtMost("its memory", removal.peak_mib, 128, " MiB");
}

}  // namespace zkch::bench
