#include "lifecycle/reads.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "lifecycle/reading_part.h"
#include "sql/outline.h"
#include "zkch/model/escape.h"

namespace zkch::lifecycle {
namespace {

// Every name is shown to the range analysis as forwarding to numbered tables and views in these
// databases, so that one name can stand for several things.
constexpr std::string_view kTablesDatabase = "\x01table";
constexpr std::string_view kViewsDatabase = "\x01view";
constexpr std::string_view kPatternsDatabase = "\x01merge";
constexpr std::string_view kOtherDatabase = "\x01other";
constexpr std::string_view kAnyDatabase = "\x01?";

std::string OrAny(std::string_view database) {
  return std::string(database.empty() ? kAnyDatabase : database);
}
std::string OrEmpty(const std::string& database) {
  return database == kAnyDatabase ? "" : database;
}

void Doubted(Reads& reads, size_t table, Doubt doubt, const std::string& detail) {
  TableUse& use = reads.tables[table];
  if (use.doubt) return;
  use.doubt = doubt;
  use.detail = detail;
}

}  // namespace

struct ReadFinder::Analysis {
  std::map<size_t, DayRange> days;
  std::map<size_t, ranges_internal::Peak> peaks;
  std::vector<TablePattern> patterns;  // Of merge(), by their numbers.
  std::set<size_t> unbounded;          // Behind a name that could not be followed.
  std::set<size_t> behind_unparsed;    // Through a view that could not be parsed.
  std::vector<std::string> anywhere;   // Calls that may read any table.
  std::set<ObjectName> unresolved;
  bool guessed = false;
};

const Relation* ReadFinder::Lookup(const ObjectName& name, Analysis& analysis) {
  const size_t number = ParseInt<size_t>(name.table).value_or(SIZE_MAX);
  if (name.database == kOtherDatabase) return nullptr;
  if (name.database == kTablesDatabase && number < site_.tables.size()) {
    const std::optional<Relation>& relation = site_.tables[number].relation;
    return relation ? &*relation : nullptr;
  }
  if (name.database == kViewsDatabase && number < views_.size()) {
    const View& view = views_.at(number);
    if (view.relation) return &*view.relation;
    resolver_.AddMentioned(view.definition->select, analysis.behind_unparsed);
    return nullptr;
  }
  if (name.database == kPatternsDatabase && number < analysis.patterns.size())
    return RelationOf(resolver_.Resolve(analysis.patterns[number]));
  return RelationOf(resolver_.Resolve(ObjectName{OrEmpty(name.database), name.table}));
}

const Relation* ReadFinder::RelationOf(Resolution& resolution) {
  if (resolution.tables.empty() && resolution.views.empty()) return nullptr;
  if (resolution.relation) return &*resolution.relation;
  std::vector<ObjectName> targets;
  targets.reserve(resolution.tables.size() + resolution.views.size() + 1);
  for (const size_t table : resolution.tables)
    targets.push_back({std::string(kTablesDatabase), std::to_string(table)});
  for (const Definition* view : resolution.views) {
    const auto [entry, added] = view_numbers_.emplace(view, views_.size());
    if (added) {
      const absl::StatusOr<Relation> parsed = Relation::View(view->select, OrAny(view->database));
      views_[entry->second] = {view, parsed.ok() ? std::optional(*parsed) : std::nullopt};
    }
    targets.push_back({std::string(kViewsDatabase), std::to_string(entry->second)});
  }
  if (resolution.other_data) targets.push_back({std::string(kOtherDatabase), "0"});
  return &resolution.relation.emplace(Relation::Forward(std::move(targets)));
}

absl::StatusOr<ReadFinder::Analysis> ReadFinder::Analyse(std::string_view sql,
                                                         std::string_view database,
                                                         absl::Time now) {
  Analysis analysis;
  const auto match = [&](TablePattern pattern) -> std::vector<ObjectName> {
    pattern.database = OrEmpty(pattern.database);
    std::vector<TablePattern>& known = analysis.patterns;
    const auto number = std::ranges::find(known, pattern) - known.begin();
    if (number == std::ssize(known)) known.push_back(std::move(pattern));
    return {{std::string(kPatternsDatabase), std::to_string(number)}};
  };
  ZKCH_ASSIGN_OR_RETURN(
      ranges_internal::Lookbacks found,
      lookbacks_.Find(sql, [&](const ObjectName& name) { return Lookup(name, analysis); },
                      {now, zone_, OrAny(database), match}));
  QueryRanges& ranges = found.ranges;
  const auto note = [&](const ObjectName& name) -> const Resolution& {
    const Resolution& resolution =
        resolver_.Resolve(ObjectName{OrEmpty(name.database), name.table});
    analysis.guessed |= resolution.guessed;
    analysis.unresolved.insert(resolution.unresolved.begin(), resolution.unresolved.end());
    return resolution;
  };
  for (const ObjectName& name : ranges.passed_through) {
    if (name.database != kViewsDatabase && name.database != kPatternsDatabase) note(name);
  }
  for (const auto& [name, days, known] : ranges.tables) {
    const size_t number = ParseInt<size_t>(name.table).value_or(SIZE_MAX);
    if (name.database == kTablesDatabase && number < site_.tables.size()) {
      analysis.days[number] = days;
      if (const auto peak = found.peaks.find(name); peak != found.peaks.end())
        analysis.peaks[number] = peak->second;
    } else if (name.database == kPatternsDatabase && number < analysis.patterns.size()) {
      resolver_.AddBehind(resolver_.Resolve(analysis.patterns[number]), analysis.unbounded);
    } else if (name.database != kViewsDatabase && name.database != kOtherDatabase) {
      // Either nothing is behind this name, or the analysis stopped at it because it is in a loop.
      resolver_.AddBehind(note(name), analysis.unbounded);
    }
  }
  for (TablePattern& pattern : analysis.patterns) {
    const Resolution& matched = resolver_.Resolve(pattern);
    analysis.guessed |= matched.guessed || pattern.database.empty();
    analysis.unresolved.insert(matched.unresolved.begin(), matched.unresolved.end());
    if (matched.tables.empty() && matched.views.empty() && !matched.other_data) {
      std::erase_if(pattern.table, [](char c) { return c == '^' || c == '$'; });
      analysis.unresolved.insert({pattern.database, pattern.table});
    }
  }
  analysis.anywhere = std::move(ranges.unresolved);
  return analysis;
}

void ReadFinder::AddUnparsed(std::string_view sql, const std::string& why, Reads& reads) {
  reads.unparsed = true;
  std::set<size_t> tables;
  resolver_.AddMentioned(sql, tables);
  for (const size_t table : tables) Doubted(reads, table, Doubt::kUnparsed, why);
}

void ReadFinder::AddAnalysed(std::string_view sql, const LogRow& row, Reads& reads,
                             std::set<size_t>& seen) {
  absl::StatusOr<Analysis> analysis = Analyse(sql, row.database, row.time);
  // The parser's message may quote a secret.
  if (!analysis.ok()) return AddUnparsed(sql, "could not be parsed", reads);
  reads.guessed = analysis->guessed;
  reads.unresolved = std::move(analysis->unresolved);
  const absl::CivilDay today = absl::ToCivilDay(row.time, zone_);
  for (const auto& [table, days] : analysis->days) {
    seen.insert(table);
    if (days.empty) continue;
    if (days.from) {
      reads.tables[table].lookback = std::max<int64_t>(0, today - *days.from);
    } else {
      Doubted(reads, table, Doubt::kUnbounded, "");
    }
  }
  for (const auto& [table, peak] : analysis->peaks) {
    TableUse& use = reads.tables[table];
    if (peak.unbounded) Doubted(reads, table, Doubt::kUnbounded, "");
    // No day could match when it ran, but some can at other times.
    if (!use.lookback && !use.doubt) use.lookback = 0;
    use.peak_lookback = peak.days;
  }
  for (const size_t table : analysis->unbounded) Doubted(reads, table, Doubt::kUnbounded, "");
  for (const size_t table : analysis->behind_unparsed) {
    reads.unparsed = true;
    Doubted(reads, table, Doubt::kUnparsed, "reads a view that could not be parsed");
  }
  for (size_t table = 0; !analysis->anywhere.empty() && table < site_.tables.size(); ++table) {
    reads.unparsed = true;
    Doubted(reads, table, Doubt::kUnparsed,
            fmt::format("may read any table, through {}", analysis->anywhere[0]));
  }
}

std::set<size_t> ReadFinder::Behind(const Definition& definition) {
  std::set<size_t> tables;
  resolver_.AddMentioned(definition.select, tables);
  for (const ObjectName& target : definition.targets)
    resolver_.AddBehind(resolver_.Resolve(target), tables);
  if (definition.pattern) resolver_.AddBehind(resolver_.Resolve(*definition.pattern), tables);
  return tables;
}

// What never passed through the DDL queue shows only here.
void ReadFinder::AddCreated(const LogRow& row, Reads& reads) {
  const Statement statement = Summarize(row.sql);
  if (statement.names.empty() || statement.object == "DATABASE") return;
  ObjectName name = statement.names.front();
  if (name.database.empty()) name.database = row.database;
  const Definition definition = ParseDefinition(row.sql, name, statement.uuid);
  std::set<size_t> tables;
  if (!definition.standing.empty()) tables = StandingReadsOf(definition);
  for (const size_t table : tables)
    Doubted(reads, table, Doubt::kUnparsed,
            fmt::format("creates a {} that reads it on its own", definition.noun));

  resolver_.SetTime(row.time);
  const auto known = site_.meanings.find(name);
  if (known == site_.meanings.end() || !statement.cluster.empty() || row.secondary ||
      statement.conditional ||
      std::ranges::count(known->second, definition, &Meaning::definition) > 0) {
    return;
  }
  tables.merge(Behind(definition));
  for (const size_t table : tables)
    Doubted(reads, table, Doubt::kUnparsed,
            fmt::format("defines {} anew, so reads through it cannot be followed", ToString(name)));
}

void ReadFinder::AddListed(const LogRow& row, std::set<size_t> seen, Reads& reads) {
  // The list includes the table that is written.
  std::vector<ObjectName> written;
  if (VerbOf(row.sql) != Verb::kOther) written = Summarize(row.sql.substr(0, 4096)).names;
  for (ObjectName& name : written) {
    if (name.database.empty()) name.database = row.database;
    const std::set<size_t>& tables = resolver_.Resolve(name).tables;
    seen.insert(tables.begin(), tables.end());
  }
  std::set<size_t> listed;
  for (const ObjectName& name : ListedTables(row.tables)) {
    const Resolution& resolution = resolver_.Resolve(name);
    listed.insert(resolution.tables.begin(), resolution.tables.end());
    if (std::ranges::count(written, name) == 0)
      reads.unresolved.insert(resolution.unresolved.begin(), resolution.unresolved.end());
  }
  // An unknown name may be a view that reads a table once more, and without a bound.
  for (const size_t table : listed) {
    if (!seen.contains(table) || !reads.unresolved.empty())
      Doubted(reads, table, Doubt::kHidden, "");
  }
}

Reads ReadFinder::Of(const LogRow& row) {
  resolver_.SetTime(row.time);
  const ReadingPart part = ReadingPartOf(row.sql);
  Reads reads{.is_read = !part.select.empty() || !part.unanalysed.empty()};
  const Verb verb = VerbOf(row.sql);
  if (verb == Verb::kCreate) AddCreated(row, reads);
  const bool may_read = reads.is_read || verb == Verb::kChange;
  std::set<size_t> seen;
  // What is left of a cut query may parse, without the OR or the UNION that widened it.
  reads.cut = may_read && WasCut(row.sql, cut_length_);
  if (reads.cut) {
    AddUnparsed(row.sql, "was cut short by log_queries_cut_to_length", reads);
  } else if (!part.unanalysed.empty()) {
    AddUnparsed(part.unanalysed, "is of a kind that is not analysed", reads);
  } else if (!part.select.empty()) {
    AddAnalysed(part.select, row, reads, seen);
  }
  reads.reached = seen;
  if (may_read && !row.tables.empty()) AddListed(row, std::move(seen), reads);
  reads.is_read |= reads.cut || !reads.tables.empty();
  for (const ObjectName& name : reads.unresolved) {
    for (const size_t table : resolver_.Resembling(name.table))
      Doubted(reads, table, Doubt::kUnresolved, ToString(name));
  }
  const auto unbounded = [](const auto& use) { return use.second.doubt == Doubt::kUnbounded; };
  if (std::ranges::any_of(reads.tables, unbounded)) reads.fingerprint = FingerprintOf(row);
  return reads;
}

std::set<size_t> ReadFinder::MentionedIn(std::string_view row) {
  resolver_.SetTime(absl::InfinitePast());
  // Its quoting cannot be trusted, so nothing in it may count as a string or a comment.
  std::string text = UnescapeValue(row);
  std::ranges::replace_if(
      text, [](char c) { return std::string_view("\"'#/-$").find(c) != std::string::npos; }, ' ');
  std::set<size_t> tables;
  resolver_.AddMentioned(text, tables);
  resolver_.AddMentioned(row, tables);
  for (const auto& [name, table] : site_.table_names) {
    if (SqlIdentifier(name.table) != name.table && row.find(name.table) != std::string_view::npos)
      tables.insert(table);
  }
  return tables;
}

std::set<size_t> ReadFinder::StandingReadsOf(const Definition& definition) {
  resolver_.SetTime(absl::InfiniteFuture());
  std::set<size_t> tables;
  if (definition.standing_is_select) {
    absl::StatusOr<Analysis> analysis =
        Analyse(definition.standing, definition.database, absl::Now());
    if (analysis.ok() && analysis->anywhere.empty()) {
      for (const auto& [table, days] : analysis->days) tables.insert(table);
      tables.merge(analysis->unbounded);
      tables.merge(analysis->behind_unparsed);
      for (const ObjectName& name : analysis->unresolved) {
        for (const size_t table : resolver_.Resembling(name.table)) tables.insert(table);
      }
      return tables;
    }
  }
  resolver_.AddMentioned(definition.standing, tables);
  return tables;
}

}  // namespace zkch::lifecycle
