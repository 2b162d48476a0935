#include "cli/programs.h"

int main(int argc, char** argv) {
  return zkch::cli::Main(argc, argv, "zkch",
                         "Inspects and repairs ClickHouse's state in ZooKeeper or Keeper.",
                         [](zkch::cli::Command& program) {
                           program.Section("Diagnose");
                           zkch::cli::DeclareDoctor(program);
                           zkch::cli::DeclareInventory(program);
                           zkch::cli::DeclareViews(program);
                           zkch::cli::DeclareBrowsing(program);
                           zkch::cli::DeclareMonitoring(program);
                           zkch::cli::DeclareStatements(program);
                           zkch::cli::DeclareLifecycle(program);
                           zkch::cli::DeclareRepairs(program);
                           zkch::cli::DeclareRestore(program);
                         });
}
