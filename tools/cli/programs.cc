#include "cli/programs.h"

namespace zkch::cli {

int RunZkch(int argc, char** argv) {
  return Main(argc, argv, "zkch", "Inspects and repairs ClickHouse's state in ZooKeeper or Keeper.",
              [](Command& program) {
                program.Section("Diagnose");
                DeclareDoctor(program);
                DeclareInventory(program);
                DeclareViews(program);
                DeclareBrowsing(program);
                DeclareMonitoring(program);
                DeclareStatements(program);
                DeclareLifecycle(program);
                DeclareRepairs(program);
                DeclareRestore(program);
                DeclareSelftest(program);
              });
}

int RunOrphans(int argc, char** argv) {
  return Main(argc, argv, "zkch-orphans",
              "Finds what ClickHouse has left behind in ZooKeeper or Keeper. Never writes.",
              DeclareOrphans);
}

int RunRmtask(int argc, char** argv) {
  return Main(argc, argv, "zkch-rmtask",
              "Removes ON CLUSTER tasks or replication queue entries, where that is safe.\n"
              "A dry run until --apply.",
              DeclareRmtask);
}

}  // namespace zkch::cli
