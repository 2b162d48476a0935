#include "cli/programs.h"

int main(int argc, char** argv) {
  return zkch::cli::Main(
      argc, argv, "zkch-rmtask",
      "Removes ON CLUSTER tasks or replication queue entries, where that is safe.\n"
      "A dry run until --apply.",
      zkch::cli::DeclareRmtask);
}
