// Each target takes any bytes, and aborts if a promise of the library is broken.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace zkch::fuzz {

void FuzzValue(std::string_view input);
void FuzzSql(std::string_view input);
void FuzzSelect(std::string_view input);
void FuzzMultiRead(std::string_view input);
void FuzzDump(std::string_view input);
void FuzzSnapshot(std::string_view input);
void FuzzLog(std::string_view input);
void FuzzKeeperSnapshot(std::string_view input);
void FuzzChangelog(std::string_view input);
void FuzzPlan(std::string_view input);
void FuzzJournal(std::string_view input);

// First inputs, from tests/data.
using Seeds = std::vector<std::string>;
Seeds ValueSeeds();
Seeds SqlSeeds();
Seeds SelectSeeds();
Seeds MultiReadSeeds();
Seeds DumpSeeds();
Seeds SnapshotSeeds();
Seeds LogSeeds();
Seeds KeeperSnapshotSeeds();
Seeds ChangelogSeeds();
Seeds PlanSeeds();
Seeds JournalSeeds();

void Require(bool kept, std::string_view promise);

}  // namespace zkch::fuzz
