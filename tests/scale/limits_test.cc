// Files that are too large or endless, and memory that runs out.
#include <fmt/format.h>

#include <filesystem>
#include <new>

#include "tools/running.h"
#include "zkch/report/findings.h"

namespace zkch::test {
namespace {

// `script` runs zkch as "$@".
RunResult ZkchInShell(const std::string& script, const Names& args) {
  return RunProgram(Names{"sh", "-c", script, "sh", ProgramPath("zkch")} + args,
                    {{"ZKCH_CONFIG", "/nonexistent"}});
}

class SizeLimits : public ::testing::Test {
 protected:
  RunResult Open(const std::string& command, const std::string& file) const {
    return Tool("zkch", Names{command, file} + source_);
  }

  // It takes no room on the disk.
  std::string Sparse(const std::string& start, uint64_t bytes) const {
    WriteText(files_ / "sparse", start);
    std::filesystem::resize_file(files_ / "sparse", bytes);
    return files_ / "sparse";
  }

  const LiveTree live_;
  const Names source_{"--server", live_.address()};
  const TempDir files_;
};

TEST_F(SizeLimits, APlanIsRefusedByItsSizeOrItsFirstBytes) {
  EXPECT_THAT(Open("apply", "/dev/zero"), Exits(2, "this is not a whole zkch plan"));
  EXPECT_THAT(Open("apply", Sparse("{\"zkch_plan\"", (uint64_t{1} << 30) + 1)),
              Exits(2, "larger than the limit of 1073741824 bytes"));
  EXPECT_THAT(ZkchInShell(R"(yes '{' | "$@")", Names{"apply", "/dev/stdin"} + source_),
              Exits(2, "this is not a whole zkch plan"));
}

TEST_F(SizeLimits, AJournalIsRefusedByItsSizeOrItsFirstBytes) {
  const std::string header = R"({"zkch_journal": 1, "session_timeout_ms": 1})";
  for (const char* command : {"undo", "resume"}) {
    EXPECT_THAT(Open(command, "/dev/zero"), Exits(2, "this is not a zkch journal"));
    EXPECT_THAT(Open(command, Sparse(header, (uint64_t{64} << 30) + 1)),
                Exits(2, "larger than the limit of 68719476736 bytes"));
  }
  for (const auto& [endless, message] : {std::pair("yes", "lines are not records"),
                                         std::pair("cat /dev/zero", "longer than the limit")}) {
    EXPECT_THAT(ZkchInShell(fmt::format(R"((echo '{}'; {}) | "$@")", header, endless),
                            Names{"undo", "/dev/stdin"} + source_),
                Exits(2, message));
  }
}

TEST(OutOfMemory, InARendererIsAStatus) {
  EXPECT_THAT(WriteReport({}, Format::kJson, false,
                          [](std::string_view) -> absl::Status { throw std::bad_alloc(); }),
              FailsWith(absl::StatusCode::kResourceExhausted, "out of memory"));
}

RunResult ZkchWithin(size_t kib, const Names& args) {
  return ZkchInShell(fmt::format(R"(ulimit -s 1024; ulimit -v {}; exec "$@")", kib), args);
}

// From the least memory in which the program starts, up to enough. The sanitize preset leaves it
// out: a sanitizer reserves terabytes, and ends the program where `new` would throw.
TEST(OutOfMemory, IsExit4WhereverItHappens) {
  size_t too_little = 0;
  size_t enough = 1 << 20;
  ASSERT_EQ(ZkchWithin(enough, {"--version"}).exit_code, 0);
  while (enough - too_little > 256) {
    const size_t middle = (too_little + enough) / 2;
    (ZkchWithin(middle, {"--version"}).exit_code == 0 ? enough : too_little) = middle;
  }
  LiveTree live;
  live.Load(*LoadCapture("ch18-dead-host"));
  const SavedTree saved(*live);
  const TempDir files;
  for (const Names& args : {Names{"doctor", "--format", "json", "--server", live.address()},
                            Names{"report", "--output", files / "page"} + saved.flags()}) {
    const int usual = Tool("zkch", args).exit_code;
    int failures = 0;
    for (size_t more = 0;; more += 64 + more / 4) {
      ASSERT_LT(more, 1 << 20) << args[0];
      const RunResult run = ZkchWithin(enough + more, args);
      if (run.exit_code == usual) break;
      ++failures;
      ASSERT_THAT(run, Exits(4, "zkch: ")) << args[0] << " with " << more << " KiB more";
    }
    EXPECT_GT(failures, 0) << args[0];
  }
}

}  // namespace
}  // namespace zkch::test
