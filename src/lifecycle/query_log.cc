#include "lifecycle/query_log.h"

#include <absl/hash/hash.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <tuple>

#include "base/rows.h"
#include "base/status.h"
#include "base/text.h"
#include "zkch/sql/lexer.h"

namespace zkch::lifecycle {
namespace {

constexpr size_t kMaxLogRowBytes = size_t{4} << 20;
constexpr size_t kMaxRunning = 200'000;
// ClickHouse writes a time that it lacks as zero, which is 1970 in some zone.
constexpr absl::Time kEarliestQuery = absl::FromUnixSeconds(1'000'000'000);
constexpr std::string_view kTimeColumns[] = {"query_start_time", "query_start_time_microseconds",
                                             "event_time", "event_time_microseconds"};

std::string_view Cell(const Row& row, std::string_view column) {
  const auto found = row.find(column);
  return found == row.end() || found->second == "\\N" ? std::string_view() : found->second;
}

std::optional<absl::Time> ParseLogTime(std::string_view text, const absl::TimeZone& zone) {
  const size_t dot = text.find('.');
  if (const std::optional<uint32_t> seconds = ParseInt<uint32_t>(text.substr(0, dot));
      seconds && (dot == std::string_view::npos || ParseInt(text.substr(dot + 1)))) {
    return absl::FromUnixSeconds(*seconds);
  }
  if (text.size() < 11 || text[4] != '-') return std::nullopt;
  std::string spaced(text);
  if (spaced[10] == 'T') spaced[10] = ' ';
  if (spaced.ends_with(" UTC")) spaced.replace(spaced.size() - 4, 4, "Z");
  for (const char* format : {"%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S %Ez", "%Y-%m-%d %H:%M"}) {
    absl::Time time;
    if (absl::ParseTime(format, spaced, zone, &time, nullptr)) return time;
  }
  return std::nullopt;
}

// Data frames write the integers of a column that has a gap as 2.0.
std::string_view WholeNumber(std::string_view text) {
  text = Trim(text);
  return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

std::optional<Event> ParseEvent(std::string_view text) {
  constexpr std::string_view kNames[] = {"", "QueryStart", "QueryFinish", "ExceptionBeforeStart",
                                         "ExceptionWhileProcessing"};
  for (size_t i = 0; i < std::size(kNames); ++i) {
    if (EqualsIgnoreCase(text, kNames[i]) || ParseInt<size_t>(text) == i)
      return static_cast<Event>(i);
  }
  return std::nullopt;
}

absl::Status ReadTime(const Row& row, const absl::TimeZone& zone, LogRow& parsed) {
  for (const std::string_view column : kTimeColumns) {
    const std::string_view text = Trim(Cell(row, column));
    if (text.empty() || text.starts_with("0000-00-00")) continue;
    const std::optional<absl::Time> time = ParseLogTime(text, zone);
    if (!time) return BadInput("`{}` is neither YYYY-MM-DD hh:mm:ss nor Unix seconds", column);
    if (*time < kEarliestQuery) continue;
    parsed.time = *time;
    parsed.time_is_start = column.starts_with("query_start");
    if (!parsed.time_is_start) {
      parsed.time -= absl::Milliseconds(
          ParseInt<uint32_t>(WholeNumber(Cell(row, "query_duration_ms"))).value_or(0));
    }
    return absl::OkStatus();
  }
  return BadInput("it has no time in `query_start_time` or `event_time`");
}

absl::Status ReadFields(const Row& row, const absl::TimeZone& zone, absl::Time latest,
                        LogRow& parsed) {
  ZKCH_RETURN_IF_ERROR(ReadTime(row, zone, parsed));
  if (parsed.time > latest) return BadInput("its time is in the future");
  const std::optional<Event> event = ParseEvent(WholeNumber(Cell(row, "type")));
  if (!event) return BadInput("its `type` is not one that ClickHouse logs");
  parsed.event = *event;
  parsed.sql = Cell(row, "query");
  if (Trim(parsed.sql).empty() && parsed.event != Event::kFailedBeforeStart)
    return BadInput("it has no `query`");
  const std::string_view initial = WholeNumber(Cell(row, "is_initial_query"));
  parsed.secondary = initial == "0" || EqualsIgnoreCase(initial, "false");
  parsed.database = Trim(Cell(row, "current_database"));
  parsed.id = Trim(Cell(row, "query_id"));
  parsed.initial_id = Trim(Cell(row, "initial_query_id"));
  parsed.tables = Cell(row, "tables");
  parsed.user = Trim(Cell(row, "initial_user"));
  if (parsed.user.empty()) parsed.user = Trim(Cell(row, "user"));
  return absl::OkStatus();
}

absl::Status CheckColumns(const std::string& path, const std::vector<std::string>& names) {
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  if (has("query") && std::ranges::any_of(kTimeColumns, has)) return absl::OkStatus();
  return BadInput(
      "{} has no column {}. Export the query of `zkch lifecycle-sql` as JSONEachRow, TSVWithNames "
      "or CSVWithNames",
      path, has("query") ? "`query_start_time` or `event_time`" : "`query` in its first line");
}

// The second line of TSVWithNamesAndTypes, or the names again where exports were concatenated.
bool IsHeading(const Row& row) {
  const std::string_view query = Cell(row, "query");
  return query == "String" || EqualsIgnoreCase(query, "query");
}

template <typename... Parts>
uint64_t KeyOf(const Parts&... parts) {
  return absl::Hash<std::tuple<const Parts&...>>()(std::tie(parts...));
}

}  // namespace

absl::Status ReadQueryLog(const std::string& path, size_t file, const absl::TimeZone& zone,
                          absl::Time latest, const LogCallbacks& callbacks,
                          const LogStreams& streams) {
  ZKCH_ASSIGN_OR_RETURN(
      RowReader rows,
      streams.contains(path)
          ? RowReader(path, LineReader(path, streams.at(path), kMaxLogRowBytes), kMaxLogRowBytes)
          : RowReader::Open(path, kMaxLogRowBytes));
  std::string first_problem;
  std::string previous;
  bool any_good = false;
  for (bool first = true;; first = false) {
    const absl::StatusOr<std::optional<Row>> row = rows.Next();
    if (rows.broken()) return row.status();
    if (first && !rows.names().empty()) ZKCH_RETURN_IF_ERROR(CheckColumns(path, rows.names()));
    if (row.ok() && !*row) break;
    if (row.ok() && IsHeading(**row)) continue;
    LogRow parsed{.file = file, .line = rows.line()};
    absl::Status status = row.ok() ? ReadFields(**row, zone, latest, parsed) : row.status();
    if (status.ok()) {
      any_good = true;
      if (!rows.names().empty()) previous = parsed.sql;
      ZKCH_RETURN_IF_ERROR(callbacks.on_row(parsed));
      continue;
    }
    if (row.ok()) status = rows.Problem(Message(status));
    if (first_problem.empty()) first_problem = Message(status);
    // A line that lacks fields may be the rest of the query before it, as in TSVRaw.
    const std::string text = row.ok() ? fmt::format("{}\n{}", Cell(**row, "query"), rows.text())
                                      : std::exchange(previous, {}) + "\n" + rows.text();
    ZKCH_RETURN_IF_ERROR(callbacks.on_bad_row(rows.line(), text, Message(status)));
  }
  if (any_good) return absl::OkStatus();
  // Taken for a quiet server, a failed export would hide that server's reads.
  if (first_problem.empty()) return BadInput("{} has no rows", path);
  return BadInput("no row of this query log can be used: {}", first_problem);
}

std::vector<ObjectName> ListedTables(std::string_view array) {
  std::vector<ObjectName> names;
  Lexer items(array);
  for (Token item = items.NextSignificant(); item.kind != TokenKind::kEnd;
       item = items.NextSignificant()) {
    if (item.kind != TokenKind::kString && item.kind != TokenKind::kQuotedIdentifier) continue;
    const std::string name = Unquote(item);
    const std::vector<Token> parts = Tokenize(name);
    if (parts.size() == 3 && parts[1].Is(".")) {
      names.push_back({Unquote(parts[0]), Unquote(parts[2])});
    } else if (const size_t dot = name.find('.'); dot != std::string::npos) {
      names.push_back({name.substr(0, dot), name.substr(dot + 1)});
    }
  }
  return names;
}

std::string FingerprintOf(const LogRow& row) {
  std::string shape(row.database);
  for (const Token& token : Tokenize(row.sql)) {
    const bool literal = token.kind == TokenKind::kString || token.kind == TokenKind::kNumber;
    if (literal && shape.ends_with(" ? ,")) {
      shape.resize(shape.size() - 2);  // A list of any length is one literal.
    } else {
      shape.append(" ").append(literal ? "?" : token.text);
    }
  }
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(shape.data()), shape.size(), digest.data());
  return fmt::format("{:02x}",
                     fmt::join(digest.begin(), digest.begin() + kFingerprintDigits / 2, ""));
}

bool RecentKeys::Insert(uint64_t key) {
  if (Contains(key)) return false;
  if (young_.size() >= size_) old_ = std::exchange(young_, {});
  return young_.insert(key).second;
}

void RecentKeys::Erase(uint64_t key) {
  young_.erase(key);
  old_.erase(key);
}

bool Repeats::IsRepeat(const LogRow& row) {
  // Clients choose ids, and some use one again and again.
  const uint64_t query = KeyOf(row.id, row.sql, row.database, row.secondary);
  if (!row.id.empty()) {
    const Event event = row.time_is_start ? Event::kUnknown : row.event;
    if (!seen_.Insert(KeyOf(query, absl::ToUnixSeconds(row.time), event))) return true;
    if (row.time_is_start) return false;
  }
  const uint64_t key = KeyOf(query, row.file);
  if (row.event == Event::kStart) {
    if (running_.size() >= kMaxRunning) running_.clear();
    ++running_[key];
    return false;
  }
  const auto started = running_.find(key);
  if (started == running_.end()) return false;
  if (--started->second == 0) running_.erase(started);
  return true;
}

}  // namespace zkch::lifecycle
