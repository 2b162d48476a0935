#include "check/mutation_steps.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "check/column_types.h"
#include "check/guesses.h"
#include "check/old_types.h"

namespace zkch {
namespace {

constexpr const char* kMendTheCause =
    "Mend what the error names, and the mutation goes on by itself.";

std::string FailsForGood() {
  return fmt::format("latest_fail_reason != '' AND NOT match(latest_fail_reason, '{}')",
                     kPassingErrors);
}

bool ChangesSchema(const MutationNode& node) {
  return node.mutation.alter_version.value_or(-1) >= 0;
}

bool Does(const MutationNode& node, std::string_view command) {
  return node.mutation.commands.find(command) != std::string::npos;
}

class MutationSql {
 public:
  MutationSql(const DoctorFindings& findings, const Replica& replica)
      : host_(findings.ServerLabel(replica)), replica_(replica) {}

  RemedyStep Run(Effect effect, std::string sql, std::string why = {}) const {
    return SqlStep(effect, host_, std::move(sql), std::move(why));
  }
  std::string Picking(const MutationNode& node) const {
    return fmt::format("{} AND mutation_id = {}", WhereTableOf(replica_), SqlString(node.name));
  }
  RemedyStep Kill(const MutationNode& node, std::string why = {}) const {
    return Run(Effect::kChanges, "KILL MUTATION WHERE " + Picking(node), std::move(why));
  }
  RemedyStep KillIfFailing(const MutationNode& node) const {
    return Run(Effect::kChanges,
               fmt::format("KILL MUTATION WHERE {} AND {}", Picking(node), FailsForGood()),
               "This ends it only if it fails. The parts that it has changed stay changed, and the "
               "others stay as they were; correct the statement, and run it again.");
  }

 private:
  std::string host_;
  const Replica& replica_;
};

// Rows may have been inserted since, so it keeps their NULLs. The server would not drop them
// anyway.
std::string ChangingBack(const MutationNode& node, const TypeChange& change) {
  static const RE2 for_numbers("T64|Delta|Gorilla|FPC|GCD|ALP");
  const bool may_not_suit =
      Does(node, "CODEC(") && RE2::PartialMatch(change.new_codec, for_numbers);
  return fmt::format("MODIFY COLUMN {} {}{}", SqlIdentifier(change.column),
                     WithNullsOf(change.new_type, change.old_type),
                     may_not_suit ? " CODEC(Default)" : "");
}

// The type goes back, so that the parts which were not converted can be read again.
void AdviseOnConversion(const DoctorFindings& findings, const StuckMutation& stuck,
                        Finding& finding) {
  const MutationSql sql(findings, stuck.replica);
  const std::string table = SqlNameOf(stuck.replica);
  std::vector<std::string> back;
  const std::vector<TypeChange> changes = OldTypes(stuck.table, stuck.node, stuck.replica);
  for (const TypeChange& change : changes) {
    if (AlwaysFits(change.old_type, change.new_type)) {
      finding.evidence.push_back(
          fmt::format("The column {} was {}. Keep it {}: going back could cut the values of new "
                      "rows.",
                      change.column, change.old_type, change.new_type));
      continue;
    }
    finding.evidence.push_back(fmt::format("The column {} was {}, and {} {}.", change.column,
                                           change.old_type, guess::kDataMayNotFit,
                                           change.new_type));
    back.push_back(ChangingBack(stuck.node, change));
  }
  RemedySteps steps{sql.Run(
      Effect::kReads,
      fmt::format("SELECT throwIf(countIf({}) = 0, 'The mutation does not fail. Stop here, and let "
                  "it finish.') FROM system.mutations WHERE {}",
                  FailsForGood(), sql.Picking(stuck.node)),
      "Go on only if this succeeds.")};
  if (back.empty() && !changes.empty()) {
    steps.push_back(ManualStep(Effect::kReads, kMendTheCause));
    return Append(finding.steps, std::move(steps));
  }
  RemedyStep change_back = sql.Run(
      Effect::kChanges, fmt::format("ALTER TABLE {} {} SETTINGS alter_sync = 0", table, Join(back)),
      "Change the type back.");
  if (back.empty()) {
    steps.push_back(sql.Run(Effect::kReads,
                            "SELECT DISTINCT column, type FROM system.parts_columns WHERE " +
                                WhereTableOf(stuck.replica) + " AND active",
                            "Keeper does not hold the old type."));
    change_back = ManualStep(Effect::kChanges,
                             "Change the column back to its old type, with MODIFY COLUMN and "
                             "SETTINGS alter_sync = 0. Without that the table stays unreadable.");
  }
  const bool alters_wait =
      stuck.replica.schema->version < stuck.table.schema->metadata.stat.version;
  if (!alters_wait) {
    steps.push_back(std::move(change_back));
    RemedyStep kill = sql.Kill(stuck.node);
    // It must not run if the step before it was skipped.
    if (back.empty()) {
      finding.otherwise.push_back({"the type has been changed back", {std::move(kill)}});
    } else {
      steps.push_back(std::move(kill));
    }
    return Append(finding.steps, std::move(steps));
  }

  // No ALTER is taken while another waits, and those that rewrite parts fail on this column too.
  finding.evidence.emplace_back("Later ALTERs only wait for it, and are not the cause.");
  const bool others_remain =
      std::ranges::any_of(*stuck.table.mutations, [&](const MutationNode& later) {
        return later.name > stuck.node.name && !ChangesSchema(later);
      });
  const auto first_change = std::ssize(steps);
  // The last KILL releases the waiting ALTERs. A restart during one leaves the table read-only.
  if (!others_remain) {
    steps.push_back(sql.Run(Effect::kChanges, "SYSTEM RESTART REPLICA " + table,
                            "Otherwise the failed entries wait minutes for their next try. Do this "
                            "before the KILL, and never just after it."));
  }
  for (const MutationNode& later : *stuck.table.mutations) {
    if (later.name > stuck.node.name && ChangesSchema(later)) {
      steps.push_back(sql.Kill(later, fmt::format("The schema keeps the change of {}, and merges "
                                                  "bring it to the parts.",
                                                  CommandsOf(later))));
    }
  }
  steps.push_back(sql.Kill(stuck.node, "The table cannot be read until the last step is done."));
  steps.push_back(
      sql.Run(Effect::kReads, others_remain ? "SELECT sleep(3)" : "SYSTEM SYNC REPLICA " + table));
  change_back.text += " If that fails with error 517, repeat it.";
  steps.push_back(std::move(change_back));
  if (back.empty()) {
    finding.steps.insert(finding.steps.end(), steps.begin(), steps.begin() + first_change);
    finding.otherwise.push_back(
        {"it fails, and you know the old type", {steps.begin() + first_change, steps.end()}});
  } else {
    Append(finding.steps, std::move(steps));
  }
}

}  // namespace

void AdviseOnEnding(const DoctorFindings& findings, const StuckMutation& stuck, Finding& finding) {
  const MutationSql sql(findings, stuck.replica);
  if (!ChangesSchema(stuck.node)) {
    if (stuck.together.empty() && !stuck.node.mutation.alter_version) {
      finding.otherwise.push_back(
          {std::string(guess::kHasKillMutation), {sql.KillIfFailing(stuck.node)}});
    } else if (stuck.together.empty()) {
      finding.steps.push_back(sql.KillIfFailing(stuck.node));
    } else {
      finding.evidence.emplace_back(guess::kSharesItsError);
      std::vector<const MutationNode*> suspects = stuck.together;
      suspects.insert(suspects.begin(), &stuck.node);
      for (const MutationNode* suspect : suspects) {
        if (ChangesSchema(*suspect)) continue;
        finding.otherwise.push_back(
            {"the error comes from " + CommandsOf(*suspect), {sql.KillIfFailing(*suspect)}});
      }
    }
    return;
  }
  finding.evidence.emplace_back(
      "Its ALTER has already changed the schema. Killing it and no more can leave the table "
      "unreadable.");
  const bool renames = std::ranges::any_of(*stuck.table.mutations, [&](const MutationNode& node) {
    return node.name >= stuck.node.name && Does(node, "RENAME COLUMN");
  });
  if (Does(stuck.node, "MODIFY COLUMN") && !renames)
    return AdviseOnConversion(findings, stuck, finding);
  finding.steps.push_back(ManualStep(
      Effect::kReads,
      renames ? "Never kill a RENAME COLUMN: the column's data would be lost. If the error is in "
                "the data of some parts, ALTER TABLE ... FREEZE to keep a copy, attach them to a "
                "table with the old schema, drop them here, and insert their rows again."
              : kMendTheCause));
}

}  // namespace zkch
