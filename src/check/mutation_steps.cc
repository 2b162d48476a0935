#include "check/mutation_steps.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "check/column_types.h"
#include "check/column_uses.h"
#include "check/guesses.h"
#include "check/old_types.h"
#include "zkch/model/columns.h"
#include "zkch/model/table_metadata.h"

namespace zkch {
namespace {

constexpr const char* kMendTheCause =
    "Mend what the error names, and the mutation goes on by itself.";

std::string FailsForGood() {
  return fmt::format("latest_fail_reason != '' AND NOT match(latest_fail_reason, '{}')",
                     kPassingErrors);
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
  RemedyStep RequireFailing(const MutationNode& node) const {
    return Run(
        Effect::kReads,
        fmt::format(
            "SELECT throwIf(countIf({}) = 0, 'The mutation does not fail. Stop here, and let "
            "it finish.') FROM system.mutations WHERE {}",
            FailsForGood(), Picking(node)),
        "Go on only if this succeeds.");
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

// Otherwise a column would seem dropped, or unused.
bool IsUnderstood(const Schema& schema) {
  const absl::StatusOr<Columns> columns = ParseColumns(schema.columns.data);
  return columns.ok() && !columns->columns.empty() && ParseTableMetadata(schema.metadata.data).ok();
}

// As it is once all ALTERs have run. Nothing if one drops it.
std::optional<Column> LatestColumn(const Table& table, const std::string& name) {
  const Columns all = ParseColumns(table.schema->columns.data).value_or(Columns{});
  const auto found = std::ranges::find(all.columns, name, &Column::name);
  return found == all.columns.end() ? std::nullopt : std::optional(*found);
}

// Rows may have been inserted since, so it keeps their NULLs. The server would not drop them
// anyway.
std::string ChangingBack(const MutationNode& node, const TypeChange& change, const Column& latest) {
  static const RE2 for_numbers("T64|Delta|Gorilla|FPC|GCD|ALP");
  const bool is_new = Does(node, "CODEC(") || latest.codec != change.new_codec;
  const bool may_not_suit = is_new && RE2::PartialMatch(latest.codec, for_numbers);
  return fmt::format("MODIFY COLUMN {} {}{}", SqlIdentifier(change.column),
                     WithNullsOf(latest.type, WithNullsOf(change.new_type, change.old_type)),
                     may_not_suit ? " CODEC(Default)" : "");
}

struct WayBack {
  bool types_known = false;
  std::set<std::string> columns;      // Whose data may not fit.
  std::vector<std::string> commands;  // For those of them that no later ALTER drops.
};

WayBack FindWayBack(const StuckMutation& stuck, std::vector<std::string>& evidence) {
  const std::vector<TypeChange> changes = OldTypes(stuck.table, stuck.node, stuck.replica);
  if (changes.empty()) return {.columns = ColumnsNamedBy(stuck.node.mutation, "MODIFY")};
  WayBack back{.types_known = true};
  for (const TypeChange& change : changes) {
    if (AlwaysFits(change.old_type, change.new_type)) {
      evidence.push_back(
          fmt::format("The column {} was {}. Keep it {}: going back could cut the values of new "
                      "rows.",
                      change.column, change.old_type, change.new_type));
      continue;
    }
    evidence.push_back(fmt::format("The column {} was {}, and {} {}.", change.column,
                                   change.old_type, guess::kDataMayNotFit, change.new_type));
    back.columns.insert(change.column);
    if (const std::optional<Column> latest = LatestColumn(stuck.table, change.column))
      back.commands.push_back(ChangingBack(stuck.node, change, *latest));
  }
  return back;
}

RemedyStep ChangeBackStep(const MutationSql& sql, const StuckMutation& stuck, const WayBack& back) {
  if (!back.types_known) {
    return ManualStep(Effect::kChanges,
                      "Change the column back to its old type, with MODIFY COLUMN and "
                      "SETTINGS alter_sync = 0. Without that the table stays unreadable.");
  }
  return sql.Run(Effect::kChanges,
                 fmt::format("ALTER TABLE {} {} SETTINGS alter_sync = 0", SqlNameOf(stuck.replica),
                             Join(back.commands)),
                 "Change the type back.");
}

std::set<std::string> ColumnsEmptiedBy(const MutationNode& node) {
  std::set<std::string> columns = ColumnsNamedBy(node.mutation, "CLEAR");
  columns.merge(ColumnsNamedBy(node.mutation, "DROP"));
  return columns;
}

// A CLEAR or DROP COLUMN that is killed removes nothing.
RemedySteps WarnOfOldValues(const Table& table, const std::set<std::string>& columns) {
  RemedySteps steps;
  for (const std::string& column : columns) {
    const std::string name = Printable(column);
    steps.push_back(ManualStep(
        Effect::kReads,
        LatestColumn(table, column)
            ? fmt::format("The column {} may still have its old values. If they must go, use CLEAR "
                          "COLUMN, which also removes those inserted since.",
                          name)
            : fmt::format(
                  "The parts may still hold the dropped column {}. Run OPTIMIZE TABLE ... FINAL "
                  "before you add one of that name, which would show the old values.",
                  name)));
  }
  return steps;
}

// No ALTER is taken while another waits, and those that rewrite parts fail on this column too. So
// the kills come first, and the table cannot be read until the type is back.
void AdviseWhileAltersWait(const MutationSql& sql, const StuckMutation& stuck, const WayBack& back,
                           Finding& finding) {
  finding.evidence.emplace_back("Later ALTERs only wait for it, and are not the cause.");
  const std::string table = SqlNameOf(stuck.replica);
  const bool others_remain =
      std::ranges::any_of(*stuck.table.mutations, [&](const MutationNode& later) {
        return later.name > stuck.node.name && !ChangesSchema(later);
      });
  RemedySteps steps;
  // Not after the last KILL, which releases the waiting ALTERs.
  if (!others_remain) {
    steps.push_back(sql.Run(Effect::kChanges, "SYSTEM RESTART REPLICA " + table,
                            "Without this, the failed entries wait minutes for their next try."));
  }
  std::set<std::string> emptied = ColumnsEmptiedBy(stuck.node);
  for (const MutationNode& later : *stuck.table.mutations) {
    if (later.name <= stuck.node.name || !ChangesSchema(later)) continue;
    emptied.merge(ColumnsEmptiedBy(later));
    steps.push_back(
        sql.Kill(later, fmt::format("The schema keeps the change of {}. The parts stay as "
                                    "they are, until they are merged.",
                                    CommandsOf(later))));
  }
  steps.push_back(sql.Kill(stuck.node, "The table cannot be read until the type is back."));
  steps.push_back(
      sql.Run(Effect::kReads, others_remain ? "SELECT sleep(3)" : "SYSTEM SYNC REPLICA " + table));

  std::vector<std::string> conditions;
  if (!back.types_known) conditions.emplace_back("it fails, and you know the old type");
  if (!back.types_known || !back.commands.empty()) {
    RemedyStep change_back = ChangeBackStep(sql, stuck, back);
    if (const std::vector<std::string> uses = UsesOfColumns(*stuck.table.schema, back.columns);
        !uses.empty()) {
      conditions.push_back(fmt::format(
          "you can do without what uses the column ({}), should it not suit the old type",
          Join(uses)));
      change_back.text += fmt::format(
          " If it is refused because of {}, drop that in the same ALTER, before the MODIFY.",
          Join(uses, " or "));
    }
    change_back.text += " If it fails with error 517, repeat it.";
    steps.push_back(std::move(change_back));
  }
  Append(steps, WarnOfOldValues(stuck.table, emptied));
  if (conditions.empty()) return Append(finding.steps, std::move(steps));
  steps.insert(steps.begin(), sql.RequireFailing(stuck.node));
  finding.otherwise.push_back({Join(conditions, ", and "), std::move(steps)});
}

// The type goes back, so that the parts which were not converted can be read again.
void AdviseOnConversion(const DoctorFindings& findings, const StuckMutation& stuck,
                        Finding& finding) {
  const MutationSql sql(findings, stuck.replica);
  const WayBack back = FindWayBack(stuck, finding.evidence);
  finding.steps.push_back(sql.RequireFailing(stuck.node));
  if (back.types_known && back.columns.empty())
    return finding.steps.push_back(ManualStep(Effect::kReads, kMendTheCause));
  if (!back.types_known) {
    finding.steps.push_back(
        sql.Run(Effect::kReads,
                "SELECT DISTINCT column, type FROM system.parts_columns WHERE " +
                    WhereTableOf(stuck.replica) + " AND active",
                "Keeper does not hold the old type."));
  }
  if (stuck.replica.schema->version < stuck.table.schema->metadata.stat.version)
    return AdviseWhileAltersWait(sql, stuck, back, finding);
  finding.steps.push_back(ChangeBackStep(sql, stuck, back));
  // The kill must not run if the step before it was skipped.
  RemedySteps kill{sql.Kill(stuck.node)};
  Append(kill, WarnOfOldValues(stuck.table, ColumnsEmptiedBy(stuck.node)));
  if (back.types_known) return Append(finding.steps, std::move(kill));
  finding.otherwise.push_back({"the type has been changed back", std::move(kill)});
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
  if (Does(stuck.node, "MODIFY COLUMN") && !renames && IsUnderstood(*stuck.table.schema))
    return AdviseOnConversion(findings, stuck, finding);
  finding.steps.push_back(ManualStep(
      Effect::kReads,
      renames ? "Never kill a RENAME COLUMN: the column's data would be lost. If the error is in "
                "the data of some parts, ALTER TABLE ... FREEZE to keep a copy, attach them to a "
                "table with the old schema, drop them here, and insert their rows again."
              : kMendTheCause));
}

}  // namespace zkch
