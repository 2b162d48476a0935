// Kills the built zkch at each step of a restore.
#pragma once

#include "support/process.h"
#include "support/proxy.h"

namespace zkch::test {

// Lets one transaction through, and kills zkch with SIGKILL as it sends the next. Returns its
// result, which is that of a finished run if it sent no second one.
inline RunResult RunForOneTransaction(std::vector<std::string> args, const std::string& server,
                                      const std::string& chroot) {
  std::promise<const Process*> started;
  const std::shared_future<const Process*> running = started.get_future();
  std::unique_ptr<Process> zkch;
  ZooKeeperProxy proxy(server);
  proxy.Before(Opcode::kMulti, 2, [&] {
    running.get()->Kill();
    proxy.CutAll();
  });
  args.insert(args.end(), {"--server", proxy.address() + chroot});
  // NOLINTNEXTLINE(modernize-make-unique): a Process cannot be moved.
  zkch.reset(new Process(StartTool("zkch", args)));
  started.set_value(zkch.get());
  return zkch->Wait();
}

// Restores `dump` one transaction to a process, and calls `between` after each kill. Returns the
// number of kills.
inline int RestoreStepByStep(const std::string& dump, const std::string& server,
                             const std::string& chroot, const std::function<void()>& between) {
  constexpr int kTooManyKills = 100;
  const TempDir files;
  std::vector<std::string> args{"restore", dump, "--apply", "--journal", files / "journal"};
  for (int kills = 0;; ++kills) {
    const RunResult result = RunForOneTransaction(args, server, chroot);
    if (result.exit_code == 0) return kills;
    if (result.exit_code != 128 + SIGKILL || kills == kTooManyKills)
      throw std::runtime_error(::testing::PrintToString(result));
    between();
    args = {"resume", files / "journal", "--apply"};
  }
}

}  // namespace zkch::test
