#include "lifecycle/reads.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "sql/outline.h"
#include "zkch/model/escape.h"

namespace zkch::lifecycle {
namespace {

// Every name is shown to the range analysis as forwarding to numbered tables and views in these
// databases, so that one name can stand for several things.
constexpr std::string_view kTablesDatabase = "\x01table";
constexpr std::string_view kViewsDatabase = "\x01view";
constexpr std::string_view kOtherDatabase = "\x01other";
constexpr std::string_view kAnyDatabase = "\x01?";

std::string OrAny(std::string_view database) {
  return std::string(database.empty() ? kAnyDatabase : database);
}
std::string OrEmpty(const std::string& database) {
  return database == kAnyDatabase ? "" : database;
}

bool IsAnyOf(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

// Whether it may round the clock to a week, month, quarter or year. A false alarm only costs time.
bool MentionsCalendar(std::string_view sql) {
  constexpr std::string_view kHints[] = {"ofmonth",  "ofquarter", "year",    "ofinterval",
                                         "trunc",    "monday",    "ofweek",  "format",
                                         "relative", "extract",   "tomonth", "toquarter"};
  for (size_t open = sql.find('('); open != std::string_view::npos;
       open = sql.find('(', open + 1)) {
    size_t end = open;
    while (end > 0 && absl::ascii_isspace(sql[end - 1])) --end;
    size_t start = end;
    while (start > 0 && (absl::ascii_isalnum(sql[start - 1]) || sql[start - 1] == '_')) --start;
    if (end - start < 4) continue;
    const std::string function = Lower(sql.substr(start, end - start));
    const auto has = [&](std::string_view hint) {
      return function.find(hint) != std::string::npos;
    };
    if (function == "toyyyymm" || std::ranges::any_of(kHints, has)) return true;
  }
  return false;
}

// The part of a statement that reads. Both are empty if there is none.
struct ReadingPart {
  std::string_view select;
  std::string_view unanalysed;
};

// ALTER, DELETE and UPDATE need no old rows of their own table, but may consult or copy others.
ReadingPart InChange(std::string_view sql) {
  Lexer lexer(sql);
  Token previous = lexer.NextSignificant();
  if (previous.Is("DELETE")) lexer.NextSignificant();
  bool moves = false;
  for (Token token = lexer.NextSignificant(); token.kind != TokenKind::kEnd;
       previous = std::exchange(token, lexer.NextSignificant())) {
    moves |= token.Is("MOVE");
    if (moves && previous.Is("TO") && token.Is("TABLE")) return {.unanalysed = sql};
    if (token.Is("SELECT") || (token.Is("WITH") && previous.Is("(")))
      return {.unanalysed = sql.substr(token.offset)};
    if (IsAnyOf(previous, {"FROM", "IN"}) && token.IsName() && !token.Is("PARTITION"))
      return {.unanalysed = sql.substr(previous.offset)};
  }
  return {};
}

bool HasWord(std::string_view sql, std::initializer_list<std::string_view> words) {
  Lexer lexer(sql);
  for (Token token = lexer.NextSignificant(); token.kind != TokenKind::kEnd;
       token = lexer.NextSignificant()) {
    if (IsAnyOf(token, words)) return true;
  }
  return false;
}

ReadingPart ReadingPartOf(std::string_view sql) {
  Lexer lexer(sql);
  const Token verb = lexer.NextSignificant();
  if (IsAnyOf(verb, {"SELECT", "WITH", "FROM", "("})) return {sql};
  // A statement may be followed by another.
  if (HasWord(sql, {"PARALLEL"}) && HasWord(sql, {"SELECT"})) return {.unanalysed = sql};
  if (verb.Is("INSERT")) return HasWord(sql, {"SELECT"}) ? ReadingPart{sql} : ReadingPart();
  if (IsAnyOf(verb, {"CREATE", "REPLACE", "ATTACH"})) {
    const std::string_view select = QueryAfter("AS", sql);
    const std::string_view head = sql.substr(0, sql.size() - select.size());
    if (HasWord(head, {"CLONE"})) return {.unanalysed = sql};
    const std::string object = Summarize(head).object;
    const bool runs = object == "TABLE" || HasWord(head, {"POPULATE", "REFRESH"});
    return runs ? ReadingPart{select} : ReadingPart();
  }
  if (IsAnyOf(verb, {"ALTER", "DELETE", "UPDATE"})) return InChange(sql);
  if (IsAnyOf(verb, {"SHOW",   "DESCRIBE", "DESC",     "EXISTS", "EXPLAIN", "SET",    "USE",
                     "SYSTEM", "GRANT",    "REVOKE",   "KILL",   "CHECK",   "DROP",   "TRUNCATE",
                     "RENAME", "EXCHANGE", "OPTIMIZE", "DETACH", "UNDROP",  "BACKUP", "RESTORE",
                     "BEGIN",  "COMMIT",   "ROLLBACK", "MOVE"}) ||
      verb.kind == TokenKind::kEnd) {
    return {};
  }
  return {.unanalysed = sql};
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
  std::set<size_t> unbounded;         // Through merge().
  std::set<size_t> behind_unparsed;   // Through a view that could not be parsed.
  std::vector<std::string> anywhere;  // Calls that may read any table.
  std::set<ObjectName> unresolved;
  bool guessed = false;
  bool calendar = false;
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
    analysis.calendar |= view.calendar;
    if (view.relation) return &*view.relation;
    resolver_.AddMentioned(view.definition->select, analysis.behind_unparsed);
    return nullptr;
  }
  Resolution& resolution = resolver_.Resolve(ObjectName{OrEmpty(name.database), name.table});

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
      views_[entry->second] = {view, parsed.ok() ? std::optional(*parsed) : std::nullopt,
                               MentionsCalendar(view->select)};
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
  ZKCH_ASSIGN_OR_RETURN(
      QueryRanges ranges,
      FindRanges(sql, [&](const ObjectName& name) { return Lookup(name, analysis); },
                 {now, zone_, OrAny(database)}));
  const auto note = [&](const ObjectName& name) -> const Resolution& {
    const Resolution& resolution =
        resolver_.Resolve(ObjectName{OrEmpty(name.database), name.table});
    analysis.guessed |= resolution.guessed;
    analysis.unresolved.insert(resolution.unresolved.begin(), resolution.unresolved.end());
    return resolution;
  };
  for (const ObjectName& name : ranges.passed_through) {
    if (name.database != kViewsDatabase) note(name);
  }
  for (const auto& [name, days, known] : ranges.tables) {
    if (name.database == kTablesDatabase) {
      const size_t number = ParseInt<size_t>(name.table).value_or(SIZE_MAX);
      if (number < site_.tables.size()) analysis.days[number] = days;
    } else if (name.database != kViewsDatabase && name.database != kOtherDatabase) {
      // Either nothing is behind this name, or the analysis stopped at it because it is in a loop.
      resolver_.AddBehind(note(name), analysis.unbounded);
    }
  }
  for (TablePattern& pattern : ranges.patterns) {
    pattern.database = OrEmpty(pattern.database);
    resolver_.AddBehind(resolver_.Resolve(pattern), analysis.unbounded);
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
  bool bounded = false;
  for (const auto& [table, days] : analysis->days) {
    seen.insert(table);
    if (days.empty) continue;
    if (days.from) {
      reads.tables[table].lookback = std::max<int64_t>(0, today - *days.from);
      bounded = true;
    } else {
      Doubted(reads, table, Doubt::kUnbounded, "");
    }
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
  if (!bounded || !(analysis->calendar || MentionsCalendar(sql))) return;
  // "Since the start of the year" looks back two days on 3 January. A first day that moves with
  // the clock is measured again where months, quarters and years are all at their longest.
  const absl::CivilDay year_end(today.year() + 1, 12, 31);
  const absl::StatusOr<Analysis> later =
      Analyse(sql, row.database, absl::FromCivil(absl::CivilHour(year_end) + 12, zone_));
  for (auto& [table, use] : reads.tables) {
    if (!later.ok() || !use.lookback || !later->days.contains(table)) continue;
    const std::optional<absl::CivilDay>& from = later->days.at(table).from;
    if (from && from != analysis->days.at(table).from) use.peak_lookback = year_end - *from;
  }
}

void ReadFinder::AddListed(const LogRow& row, std::set<size_t> seen, Reads& reads) {
  // The list includes the table that is written.
  const bool writes = IsAnyOf(Lexer(row.sql).NextSignificant(),
                              {"INSERT", "CREATE", "REPLACE", "ALTER", "DELETE", "UPDATE"});
  std::vector<ObjectName> written;
  if (writes) written = Summarize(row.sql.substr(0, 4096)).names;
  for (ObjectName& name : written) {
    if (name.database.empty()) name.database = row.database;
    const std::set<size_t>& tables = resolver_.Resolve(name).tables;
    seen.insert(tables.begin(), tables.end());
  }
  for (const ObjectName& name : ListedTables(row.tables)) {
    if (std::ranges::count(written, name) > 0) continue;
    const Resolution& resolution = resolver_.Resolve(name);
    reads.unresolved.insert(resolution.unresolved.begin(), resolution.unresolved.end());
    for (const size_t table : resolution.tables) {
      if (!seen.contains(table)) Doubted(reads, table, Doubt::kHidden, "");
    }
  }
}

Reads ReadFinder::Of(const LogRow& row) {
  resolver_.SetTime(row.time);
  const ReadingPart part = ReadingPartOf(row.sql);
  Reads reads{.is_read = !part.select.empty() || !part.unanalysed.empty()};
  if (!reads.is_read) return reads;
  std::set<size_t> seen;
  // What is left of a cut query may parse, without the OR or the UNION that widened it.
  reads.cut = row.sql.size() + 4 > cut_length_ && row.sql.size() <= cut_length_;
  if (reads.cut) {
    AddUnparsed(row.sql, "was cut short by log_queries_cut_to_length", reads);
  } else if (part.select.empty()) {
    AddUnparsed(part.unanalysed, "is of a kind that is not analysed", reads);
  } else {
    AddAnalysed(part.select, row, reads, seen);
  }
  if (!row.tables.empty()) AddListed(row, std::move(seen), reads);
  for (const ObjectName& name : reads.unresolved) {
    for (const size_t table : resolver_.Resembling(name.table))
      Doubted(reads, table, Doubt::kUnresolved, ToString(name));
  }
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
