// The command lines of the three programs.
#pragma once

#include "cli/options.h"

namespace zkch::cli {

int RunZkch(int argc, char** argv);
int RunOrphans(int argc, char** argv);
int RunRmtask(int argc, char** argv);

void DeclareOrphans(Command& program);
void DeclareRmtask(Command& program);

// The commands of zkch.
void DeclareDoctor(Command& program);
void DeclareInventory(Command& program);
void DeclareViews(Command& program);
void DeclareBrowsing(Command& program);
void DeclareMonitoring(Command& program);
void DeclareStatements(Command& program);
void DeclareLifecycle(Command& program);
void DeclareRepairs(Command& program);
void DeclareRestore(Command& program);
void DeclareSelftest(Command& program);

}  // namespace zkch::cli
