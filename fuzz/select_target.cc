// The SELECT parser, and what is built on it.
#include "targets.h"
#include "zkch/config/schema_file.h"
#include "zkch/sql/select.h"

namespace zkch::fuzz {

void FuzzSelect(std::string_view input) {
  static const absl::StatusOr<Relations> relations =
      ReadSchemaFile(ZKCH_DATA_DIR "/sql/schema.json", "db");
  static const absl::StatusOr<RangeOptions> options =
      ParseRangeOptions("2024-03-15 12:00:00", "Europe/Berlin", "db");
  Require(relations.ok() && options.ok(), "the schema loads");

  Relation::Table(
      {std::string(input), {{"day", "Date"}, {"dt", "UInt32"}, {"ts", std::string(input)}}})
      .DaysOfPartition("202403", options->time_zone);
  const absl::StatusOr<std::string> global = MakeGlobal(input);
  const absl::StatusOr<QueryRanges> ranges = FindRanges(input, *relations, *options);
  Require(ranges.ok() || absl::IsInvalidArgument(ranges.status()), "a bad query is bad input");
  Require(global.ok() || !ranges.ok(), "both refuse what does not parse");
  if (!ranges.ok()) return;
  for (const TableRead& table : ranges->tables) {
    Require(!table.days.from || !table.days.to || *table.days.from <= *table.days.to,
            "a range runs forward");
  }
  Require(MakeGlobal(*global) == global, "a rewritten query needs no rewriting");
}

}  // namespace zkch::fuzz
