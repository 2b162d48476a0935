#include "lifecycle/advise.h"

#include <algorithm>
#include <array>

#include "base/status.h"
#include "base/text.h"
#include "lifecycle/verdict.h"
#include "zkch/cluster/scan.h"
#include "zkch/model/duration.h"

namespace zkch {

std::string_view ToString(Retention status) {
  constexpr std::array<std::string_view, 4> kNames{"advised", "keep", "withheld", "unread"};
  return kNames.at(static_cast<size_t>(status));
}

namespace lifecycle {
namespace {

constexpr absl::Duration kOneDay = absl::Hours(24);
constexpr absl::Duration kLongestSpan = absl::Hours(24 * 3660);

absl::StatusOr<absl::TimeZone> ServerZone(const std::string& name) {
  absl::TimeZone zone;
  // Abseil would also take a file, or this machine's zone.
  const bool named = name != "localtime" && !name.starts_with('/') &&
                     name.find_first_of(".:") == std::string::npos;
  if (named && absl::LoadTimeZone(name, &zone)) return zone;
  return BadInput(
      "'{}' is not a time zone; give what SELECT timezone() returns, and check that "
      "tzdata is installed",
      name);
}

void AddStandingReaders(SiteSchema& site, ReadFinder& finder) {
  for (const auto& [name, meanings] : site.meanings) {
    for (const Meaning& meaning : meanings) {
      if (!meaning.live() || meaning.definition.standing.empty()) continue;
      const std::string reason =
          fmt::format("The {} {} reads it, and the query log does not show those reads.",
                      meaning.definition.noun, ToString(name));
      for (const size_t index : finder.StandingReadsOf(meaning.definition)) {
        std::vector<Obstacle>& obstacles = site.tables[index].obstacles;
        if (std::ranges::count(obstacles, reason, &Obstacle::reason) == 0)
          obstacles.push_back({"standing-reader", reason});
      }
    }
  }
}

// A filter on such a column is none on the column of that name in the table behind.
void AddAliasesInFront(SiteSchema& site, ReadFinder& finder) {
  for (const auto& [name, meanings] : site.meanings) {
    for (const Meaning& meaning : meanings) {
      const std::vector<std::string>& aliases = meaning.definition.aliases;
      if (!meaning.live() || aliases.empty()) continue;
      for (const size_t index : finder.Behind(meaning.definition)) {
        KnownTable& table = site.tables[index];
        const auto alias = std::ranges::find_if(
            aliases, [&](const std::string& column) { return TellsDay(table, column); });
        if (alias == aliases.end()) continue;
        table.obstacles.push_back(
            {"alias-in-front",
             fmt::format("{} leads to it and has its own ALIAS column {}, so a filter on that "
                         "does not say which days are read.",
                         ToString(name), *alias)});
      }
    }
  }
}

absl::Status LoadParts(TreeReader& tree, Cluster& cluster, const std::vector<const Table*>& shards,
                       const Control& control) {
  std::vector<DetailRequest> requests;
  requests.reserve(shards.size());
  for (const Table* shard : shards) requests.push_back({.table = shard->path, .parts = true});
  ZKCH_RETURN_IF_ERROR(LoadDetails(tree, requests, cluster, control));
  for (size_t i = 0; i < shards.size(); ++i) {
    for (const Replica& replica : shards[i]->replicas) {
      if (replica.parts && !replica.parts->empty())
        requests[i].part_stats.emplace_back(replica.name, std::ranges::min(*replica.parts));
    }
  }
  return LoadDetails(tree, requests, cluster, control);
}

// The schema may not say how a String or an integer holds days, but the partitions do.
absl::Status FindEncodings(TreeReader& tree, Cluster& cluster, SiteSchema& site,
                           ExpiryCounter& counter, const Control& control) {
  std::vector<KnownTable*> tables;
  std::vector<const Table*> shards;
  for (KnownTable& table : site.tables) {
    if (!ExpiryCounter::NeedsEncoding(table)) continue;
    tables.push_back(&table);
    shards.insert(shards.end(), table.shards.begin(), table.shards.end());
  }
  ZKCH_RETURN_IF_ERROR(LoadParts(tree, cluster, shards, control));
  for (KnownTable* table : tables) {
    if (std::optional<Relation> found = counter.FindEncoding(*table))
      SetRelation(*table, *std::move(found));
  }
  return absl::OkStatus();
}

// What was to be set aside, though no unbounded query has that user or fingerprint.
std::vector<std::string> UnusedSetAsides(const LogTally& tally, const LifecycleOptions& options) {
  std::vector<std::string> unused = options.set_aside_users;
  unused.insert(unused.end(), options.set_aside_queries.begin(), options.set_aside_queries.end());
  for (const TableTally& table : tally.tables) {
    if (table.unbounded.size() >= kMaxUnboundedGroups) return {};  // Not all are listed.
    for (const auto& [key, group] : table.unbounded) {
      std::erase(unused, key.first);
      std::erase(unused, key.second);
    }
  }
  return unused;
}

std::vector<std::string> CaveatsOf(const LogTally& tally, const LifecycleOptions& options,
                                   absl::Time now) {
  const QueryLogSummary& log = tally.summary;
  const absl::Duration span = log.last - log.first;
  std::vector<std::string> caveats{
      fmt::format("The advice rests on {} of the log. A monthly or yearly report that ran at "
                  "another time is invisible.",
                  span < kOneDay ? "only " + FormatAge(span)
                                 : Count(static_cast<uint64_t>(log.days_covered), "day")),
      "So are reads on servers whose log was not given, and by users with log_queries = 0."};
  if (!options.set_aside_users.empty()) {
    caveats.push_back(fmt::format("You set aside the unbounded queries of these users: {}.",
                                  Join(options.set_aside_users)));
  }
  if (!options.set_aside_queries.empty()) {
    caveats.push_back(
        fmt::format("You set aside the unbounded queries with these fingerprints: {}.",
                    Join(options.set_aside_queries)));
  }
  if (const std::vector<std::string> unused = UnusedSetAsides(tally, options); !unused.empty()) {
    caveats.push_back(fmt::format(
        "Nothing was set aside for {}: no unbounded query has that user or fingerprint.",
        Join(unused)));
  }
  if (!log.missing_days.empty())
    caveats.push_back(fmt::format("The log has no row on {}.", JoinSome(log.missing_days)));
  if (!tally.stale_files.empty()) {
    caveats.push_back(fmt::format("No row of {} is in the window, so those reads do not count.",
                                  JoinSome(tally.stale_files)));
  }
  if (now - log.last > 2 * kOneDay) {
    caveats.push_back(
        fmt::format("The log ends {} before Keeper was read. Newer queries are invisible.",
                    FormatAge(now - log.last)));
  } else if (log.last - now > 2 * kOneDay) {
    caveats.push_back(
        fmt::format("The dump is {} older than the log. Tables and TTLs may have changed.",
                    FormatAge(log.last - now)));
  }
  if (!tally.unresolved.empty() || tally.more_unresolved) {
    caveats.push_back(fmt::format(
        "{}{} could not be resolved. Reads through {} count for no table.",
        tally.more_unresolved ? "More than " : "", Count(tally.unresolved.size(), "name"),
        tally.unresolved.size() == 1 ? "it" : "them"));
  }
  if (options.inventories.empty()) {
    caveats.emplace_back(
        "Without --inventory, views and dictionaries are known only from Replicated databases and "
        "from what is still in the DDL queue.");
  }
  if (tally.lacks_database) {
    caveats.emplace_back(
        "The log lacks current_database, so a bare name counts for every table of that name.");
  }
  if (tally.cut_unlisted)
    caveats.emplace_back(
        "A query was cut short. The tables that its lost end names are invisible.");
  return caveats;
}

}  // namespace

absl::Status CheckLifecycleOptions(const LifecycleOptions& options) {
  if (options.query_logs.empty())
    return BadInput("no query log was given: give query_logs, or a ClickHouse URL");
  if (options.window <= absl::ZeroDuration() || options.window > kLongestSpan)
    return BadInput("the window must be above zero, and at most 3660d");
  if (options.margin && (*options.margin < kOneDay || *options.margin > kLongestSpan))
    return BadInput("the margin must be from 1d to 3660d; with less, the oldest day read would go");
  if (std::ranges::count(options.set_aside_users, "") > 0)
    return BadInput("a user to set aside has no name");
  for (const std::string& fingerprint : options.set_aside_queries) {
    if (fingerprint.size() != kFingerprintDigits ||
        fingerprint.find_first_not_of("0123456789abcdef") != std::string::npos) {
      return BadInput(
          "a query to set aside is given by its fingerprint: the {} hexadecimal digits "
          "that the advice shows beside it",
          kFingerprintDigits);
    }
  }
  return ServerZone(options.timezone).status();
}

absl::StatusOr<Lifecycle> Advise(TreeReader& tree, Cluster& cluster,
                                 const LifecycleOptions& options, const Control& control,
                                 const LogStreams& streams) {
  ZKCH_RETURN_IF_ERROR(CheckLifecycleOptions(options));
  ZKCH_ASSIGN_OR_RETURN(const absl::TimeZone zone, ServerZone(options.timezone));
  std::vector<DetailRequest> schemas;
  schemas.reserve(cluster.tables.size());
  for (const Table& table : cluster.tables)
    schemas.push_back({.table = table.path, .schemas = true});
  ZKCH_RETURN_IF_ERROR(LoadDdlDetails(tree, cluster, control));
  ZKCH_RETURN_IF_ERROR(LoadDetails(tree, schemas, cluster, control));

  SiteSchema site = GatherSchema(cluster, options.inventories);
  ExpiryCounter counter(cluster.now, zone);
  ZKCH_RETURN_IF_ERROR(FindEncodings(tree, cluster, site, counter, control));
  // The time of day moves a look-back by a day or two, which any larger margin covers.
  ranges_internal::LookbackFinder lookbacks(options.margin && *options.margin < 4 * kOneDay);
  ReadFinder finder(site, zone, options.cut_length, lookbacks);
  AddStandingReaders(site, finder);
  AddAliasesInFront(site, finder);
  ZKCH_ASSIGN_OR_RETURN(LogTally tally, TallyLogs(options, zone, cluster.now, site.tables.size(),
                                                  finder, control, streams));

  Lifecycle result{.now = cluster.now,
                   .timezone = options.timezone,
                   .log = tally.summary,
                   .unresolved = tally.unresolved,
                   .caveats = CaveatsOf(tally, options, cluster.now),
                   .set_aside_users = options.set_aside_users,
                   .set_aside_queries = options.set_aside_queries};
  std::map<size_t, TableAdvice> without_unbounded;
  std::vector<const Table*> shards;
  result.tables.reserve(site.tables.size());
  for (size_t i = 0; i < site.tables.size(); ++i) {
    const TableAdvice* advice =
        &result.tables.emplace_back(Weigh(site.tables[i], tally.tables[i], options, zone));
    if (std::ranges::count(advice->obstacles, "unbounded-query", &Obstacle::kind) > 0) {
      without_unbounded[i] = WeighWithoutUnbounded(site.tables[i], tally.tables[i], options, zone);
      advice = &without_unbounded[i];
    }
    if (advice->retention_days)
      shards.insert(shards.end(), site.tables[i].shards.begin(), site.tables[i].shards.end());
  }
  ZKCH_RETURN_IF_ERROR(LoadParts(tree, cluster, shards, control));

  for (auto& [i, advice] : without_unbounded) {
    if (advice.retention_days) Conclude(site.tables[i], cluster, counter, advice);
    result.tables[i].without_unbounded = {advice.status, advice.retention_days,
                                          std::move(advice.expiry), std::move(advice.obstacles)};
  }
  for (size_t i = 0; i < site.tables.size(); ++i) {
    TableAdvice& advice = result.tables[i];
    if (advice.retention_days) Conclude(site.tables[i], cluster, counter, advice);
    if (advice.statement.empty()) continue;
    // Beside the statement, since whoever pastes it may read no further.
    if (!tally.unresolved.empty()) {
      advice.notes.push_back(
          fmt::format("{} that could not be resolved, such as {}, may lead to it.",
                      Count(tally.unresolved.size(), "name"), tally.unresolved[0].name));
    }
    if (tally.summary.bad_rows > 0)
      advice.notes.push_back(
          fmt::format("The log has {}.", Count(tally.summary.bad_rows, "bad row")));
  }
  std::ranges::sort(result.tables, [](const TableAdvice& a, const TableAdvice& b) {
    return std::tie(b.queries, b.secondary_queries, a.name) <
           std::tie(a.queries, a.secondary_queries, b.name);
  });
  result.gaps = cluster.gaps;
  return result;
}

}  // namespace lifecycle
}  // namespace zkch
