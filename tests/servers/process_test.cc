#include "support/process.h"

#include <thread>

namespace zkch::test {
namespace {

TEST(ProcessTest, PassesInputAndEnvironmentAndCapturesBothStreams) {
  const RunResult result = RunProgram({"sh", "-c", "cat; echo $WORD ${HOME-unset} >&2; exit 3"},
                                      {{"WORD", "hello"}, {"HOME", std::nullopt}}, "typed");
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_EQ(result.out, "typed");
  EXPECT_EQ(result.err, "hello unset\n");
}

TEST(ProcessTest, OutlivesTheThreadThatStartedItAndReportsItsSignal) {
  std::optional<Process> process;
  std::thread([&] { process.emplace(std::vector<std::string>{"sleep", "600"}); }).join();
  process->Kill(SIGTERM);
  EXPECT_EQ(process->Wait().exit_code, 128 + SIGTERM);
}

TEST(ProcessTest, FailsOnAMissingProgramOrOneThatEndsEarly) {
  EXPECT_THROW(RunProgram({"zkch-no-such-program"}), std::runtime_error);
  const Process process({"sh", "-c", "echo bad config >&2"});
  EXPECT_THAT([&] { process.WaitUntilReady([] { return false; }, "a server"); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("bad config")));
}

}  // namespace
}  // namespace zkch::test
