// What one logged statement reads of the replicated tables.
#pragma once

#include "lifecycle/query_log.h"
#include "lifecycle/resolver.h"
#include "sql/ranges/lookback.h"

namespace zkch::lifecycle {

// Why a query rules out advice for a table.
enum class Doubt : uint8_t { kUnbounded, kUnparsed, kHidden, kUnresolved };
inline constexpr size_t kDoubts = 4;

struct TableUse {
  std::optional<int64_t> lookback;
  int64_t peak_lookback = 0;  // On the worst day that it may run, if that can differ.
  std::optional<Doubt> doubt;
  std::string detail;
};

struct Reads {
  bool is_read = false;
  bool unparsed = false;
  bool cut = false;
  bool guessed = false;  // It may have read other tables of the same names instead.
  std::map<size_t, TableUse> tables;
  std::set<size_t> reached;  // By the analysis, even if no day can match.
  std::set<ObjectName> unresolved;
  std::string fingerprint;  // Only if some read is unbounded.

  bool followed() const { return !unparsed && unresolved.empty(); }
};

// Not thread-safe. `site` and `lookbacks` must outlive it.
class ReadFinder {
 public:
  ReadFinder(const SiteSchema& site, absl::TimeZone zone, size_t cut_length,
             ranges_internal::LookbackFinder& lookbacks)
      : site_(site), resolver_(site), zone_(zone), cut_length_(cut_length), lookbacks_(lookbacks) {}

  // For another thread.
  ReadFinder Another() const { return {site_, zone_, cut_length_, lookbacks_}; }

  Reads Of(const LogRow& row);
  // The tables that a row which could not be read may be about.
  std::set<size_t> MentionedIn(std::string_view row);
  // The tables that a materialized view or a dictionary reads on its own.
  std::set<size_t> StandingReadsOf(const Definition& definition);
  // The tables to which a Distributed table, a view or the like leads.
  std::set<size_t> Behind(const Definition& definition);

 private:
  struct Analysis;

  absl::StatusOr<Analysis> Analyse(std::string_view sql, std::string_view database, absl::Time now);
  const Relation* Lookup(const ObjectName& name, Analysis& analysis);
  const Relation* RelationOf(Resolution& resolution);
  void AddAnalysed(std::string_view sql, const LogRow& row, Reads& reads, std::set<size_t>& seen);
  void AddUnparsed(std::string_view sql, const std::string& why, Reads& reads);
  void AddCreated(const LogRow& row, Reads& reads);
  void AddListed(const LogRow& row, std::set<size_t> seen, Reads& reads);

  struct View {
    const Definition* definition;
    std::optional<Relation> relation;  // Absent if it could not be parsed.
  };

  const SiteSchema& site_;
  Resolver resolver_;
  absl::TimeZone zone_;
  size_t cut_length_;
  ranges_internal::LookbackFinder& lookbacks_;
  std::map<const Definition*, size_t> view_numbers_;
  std::map<size_t, View> views_;
};

}  // namespace zkch::lifecycle
