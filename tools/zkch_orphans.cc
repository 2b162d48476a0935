#include "cli/programs.h"

int main(int argc, char** argv) {
  return zkch::cli::Main(
      argc, argv, "zkch-orphans",
      "Finds what ClickHouse has left behind in ZooKeeper or Keeper. Never writes.",
      zkch::cli::DeclareOrphans);
}
