#include "lifecycle/resolver.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/name_pattern.h"
#include "base/text.h"
#include "lifecycle/names.h"

namespace zkch::lifecycle {
namespace {

// In rough bytes.
constexpr size_t kMaxCachedWeight = size_t{16} << 20;

bool IsSystemName(const ObjectName& name) {
  // The last is what GLOBAL IN and GLOBAL JOIN send along with a secondary query.
  return name.database == "system" || name.database == "_table_function" ||
         name.database == "_temporary_and_external_tables" ||
         EqualsIgnoreCase(name.database, "information_schema") ||
         (name.table.starts_with("_data") &&
          name.table.find_first_not_of("0123456789_", 5) == std::string::npos);
}

size_t WeightOf(std::string_view first, std::string_view second, const Resolution& resolution) {
  return 512 + 2 * (first.size() + second.size()) +
         128 * (resolution.tables.size() + resolution.views.size() + resolution.unresolved.size());
}

template <typename Visit>
void ForEachWord(std::string_view text, Visit visit) {
  const auto in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_' || (c & 0x80) != 0; };
  for (const char* next = text.begin(); next != text.end();) {
    const char* start = std::find_if(next, text.end(), in_word);
    next = std::find_if_not(start, text.end(), in_word);
    if (start != next) visit(std::string_view(start, next));
  }
}

}  // namespace

Resolver::Resolver(const SiteSchema& site) : site_(site) {
  const auto add = [&](const ObjectName& name) {
    databases_by_table_[name.table].insert(name.database);
    databases_.insert(name.database);
  };
  for (const auto& [name, index] : site.table_names) {
    add(name);
    by_stem_.emplace(StemOf(name.table), index);
  }
  for (const auto& [name, meanings] : site.meanings) {
    add(name);
    for (const Meaning& meaning : meanings) {
      if (!meaning.live()) changes_.push_back(meaning.until);
    }
  }
  std::ranges::sort(changes_);
}

void Resolver::SetTime(absl::Time time) {
  time_ = time;
  era_ = static_cast<size_t>(std::ranges::lower_bound(changes_, time) - changes_.begin());
  if (cached_weight_ < kMaxCachedWeight) return;
  cache_.clear();
  cached_weight_ = 0;
}

std::vector<ObjectName> Resolver::Candidates(const ObjectName& name) const {
  std::vector<ObjectName> names;
  const auto found = databases_by_table_.find(name.table);
  if (found == databases_by_table_.end()) return names;
  for (const std::string& database : found->second) {
    if (name.database.empty() || database.empty() || database == name.database)
      names.push_back({database, name.table});
  }
  return names;
}

std::vector<ObjectName> Resolver::Matching(const TablePattern& pattern) const {
  const NamePattern tables(pattern.table);
  const NamePattern databases(pattern.database_is_pattern ? pattern.database : "");
  std::vector<ObjectName> names;
  for (const auto& [table, in] : databases_by_table_) {
    if (!tables.Matches(table)) continue;
    for (const std::string& database : in) {
      if (database.empty() || pattern.database.empty() ||
          (pattern.database_is_pattern ? databases.Matches(database)
                                       : database == pattern.database))
        names.push_back({database, table});
    }
  }
  return names;
}

void Resolver::Follow(std::vector<ObjectName> names, Resolution& result) const {
  std::set<ObjectName> visited;
  while (!names.empty()) {
    const ObjectName asked = std::move(names.back());
    names.pop_back();
    size_t fits = 0;
    bool seen = false;
    for (const ObjectName& name : Candidates(asked)) {
      if (!visited.insert(name).second) {
        seen = true;
        continue;
      }
      auto [table, end] = site_.table_names.equal_range(name);
      const bool replicated = table != end;
      bool known = replicated;
      for (; table != end; ++table) result.tables.insert(table->second);
      const auto meanings = site_.meanings.find(name);
      for (size_t i = 0; meanings != site_.meanings.end() && i < meanings->second.size(); ++i) {
        const auto& [definition, until] = meanings->second[i];
        if (until < time_) continue;
        std::vector<ObjectName> next =
            definition.pattern ? Matching(*definition.pattern) : definition.targets;
        std::erase_if(next, [&](const ObjectName& target) {
          return target == name || (definition.targets_may_be_absent && Candidates(target).empty());
        });
        names.insert(names.end(), next.begin(), next.end());
        if (definition.pattern && definition.pattern->table.empty()) result.guessed = true;
        if (!definition.select.empty()) result.views.insert(&definition);
        const bool leads_on = definition.pattern || !definition.targets.empty();
        if (!leads_on && definition.select.empty() && !replicated) result.other_data = true;
        known |= !leads_on || !next.empty();
      }
      fits += known ? 1 : 0;
    }
    result.guessed |= fits > 1;
    if (fits > 0 || seen) continue;
    result.other_data = true;
    if (!IsSystemName(asked)) result.unresolved.insert(asked);
  }
}

Resolution& Resolver::Resolve(const ObjectName& name) {
  const auto [entry, added] = cache_.try_emplace({era_, 0, name.database, name.table});
  if (added) {
    Follow({name}, entry->second);
    cached_weight_ += WeightOf(name.database, name.table, entry->second);
  }
  return entry->second;
}

Resolution& Resolver::Resolve(const TablePattern& pattern) {
  const auto [entry, added] = cache_.try_emplace(
      {era_, pattern.database_is_pattern ? 2 : 1, pattern.database, pattern.table});
  if (added) {
    Follow(Matching(pattern), entry->second);
    cached_weight_ += WeightOf(pattern.database, pattern.table, entry->second);
  }
  return entry->second;
}

std::vector<size_t> Resolver::Resembling(std::string_view table) const {
  std::vector<size_t> tables;
  for (auto [entry, end] = by_stem_.equal_range(StemOf(table)); entry != end; ++entry)
    tables.push_back(entry->second);
  return tables;
}

void Resolver::Spread(Pending texts, std::set<size_t>& tables) {
  std::set<const Definition*> visited;
  const auto add_resembling = [&](std::string_view table) {
    for (const size_t index : Resembling(table)) tables.insert(index);
  };
  const auto take = [&](const Resolution& resolution) {
    tables.insert(resolution.tables.begin(), resolution.tables.end());
    for (const Definition* view : resolution.views) {
      if (visited.insert(view).second) texts.push_back(view->select);
    }
  };
  const auto mention = [&](std::string_view database, std::string_view table) {
    if (databases_by_table_.contains(table)) {
      take(Resolve(ObjectName{std::string(database), std::string(table)}));
    } else if (table.find('_') != std::string_view::npos) {
      add_resembling(table);
    }
  };
  while (!texts.empty()) {
    const std::string text = std::move(texts.back());
    texts.pop_back();
    Lexer lexer(text);
    Token before[3];  // The nearest first.
    for (Token token = lexer.NextSignificant(); token.kind != TokenKind::kEnd;
         token = lexer.NextSignificant()) {
      if (token.Is("(") && before[0].Is("merge")) take(Resolve(TablePattern()));
      if (token.kind != TokenKind::kOperator) {
        const std::string value = Unquote(token);
        const bool qualified = before[0].Is(".");
        const std::string database = qualified ? Unquote(before[1]) : "";
        mention(databases_.contains(database) ? database : "", value);
        // A string may be a name for remote(), or a whole query; a stray quote hides the rest.
        if (token.kind != TokenKind::kWord) {
          ForEachWord(value, [&](std::string_view word) {
            mention("", word);
            const std::string_view rest(word.end(), value.data() + value.size());
            if (EqualsIgnoreCase(word, "merge") && Lexer(rest).NextSignificant().Is("("))
              take(Resolve(TablePattern()));
          });
        }
        const Token& lead = before[qualified ? 2 : 0];
        if ((lead.Is("FROM") || lead.Is("JOIN")) && Candidates({database, value}).empty())
          add_resembling(value);
      }
      before[2] = before[1];
      before[1] = std::exchange(before[0], token);
    }
  }
}

void Resolver::AddMentioned(std::string_view text, std::set<size_t>& tables) {
  Spread({std::string(text)}, tables);
}

void Resolver::AddBehind(const Resolution& resolution, std::set<size_t>& tables) {
  tables.insert(resolution.tables.begin(), resolution.tables.end());
  for (const Definition* view : resolution.views) AddMentioned(view->select, tables);
}

}  // namespace zkch::lifecycle
