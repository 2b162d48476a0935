#include "zkch/sql/select.h"

#include <algorithm>
#include <array>

#include "base/status.h"
#include "sql/select/parser.h"

namespace zkch {
namespace select_internal {
namespace {

// One allocation holds the tree of a usual query.
struct TreeStorage {
  TreeStorage() {}  // NOLINT(modernize-use-equals-default): leaves the buffer uninitialised.

  std::array<std::byte, 8192> buffer;
  std::pmr::monotonic_buffer_resource arena{buffer.data(), buffer.size()};
  SyntaxNode root;
};

// Columns count characters, and a byte order mark is none.
absl::Status Located(std::string_view sql, const SyntaxError& error) {
  std::string_view before = sql.substr(0, error.offset);
  if (before.starts_with("\ufeff")) before.remove_prefix(3);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char c) { return (static_cast<uint8_t>(c) & 0xC0) != 0x80; };
  return BadInput("line {}, column {}: {}", std::count(before.begin(), before.end(), '\n') + 1,
                  std::count_if(line.begin(), line.end(), starts_character) + 1, error.message);
}

template <typename Read>
absl::StatusOr<SyntaxTree> RunParser(std::string_view sql, Read read) try {
  if (sql.size() > kMaxQueryBytes) {
    return BadInput("the query is longer than {} MiB", kMaxQueryBytes >> 20);
  }
  const auto storage = std::make_shared<TreeStorage>();
  Parser parser(sql, storage->arena);
  storage->root = read(parser);
  return SyntaxTree({storage, &storage->root});
} catch (const SyntaxError& error) {
  return Located(sql, error);
} catch (...) {
  return CaughtException();
}

}  // namespace

absl::StatusOr<SyntaxTree> ParseWithSites(std::string_view sql, std::vector<LocalSite>& sites) {
  return RunParser(sql, [&](Parser& parser) {
    const SyntaxNode root = parser.WholeQuery();
    sites = parser.local_sites();
    return root;
  });
}

std::string InsertGlobal(std::string_view sql, std::vector<LocalSite> sites) {
  std::ranges::sort(sites, {}, &LocalSite::offset);
  std::string rewritten;
  size_t copied = 0;
  for (const LocalSite& site : sites) {
    rewritten.append(sql.substr(copied, site.offset - copied)).append("GLOBAL ");
    copied = site.offset;
  }
  return rewritten.append(sql.substr(copied));
}

}  // namespace select_internal

absl::StatusOr<SyntaxTree> ParseSelect(std::string_view sql) try {
  return select_internal::RunParser(sql, [](auto& parser) { return parser.WholeQuery(); });
} catch (...) {
  return CaughtException();
}

absl::StatusOr<SyntaxTree> ParseExpression(std::string_view sql) try {
  return select_internal::RunParser(sql, [](auto& parser) { return parser.WholeExpression(); });
} catch (...) {
  return CaughtException();
}

absl::StatusOr<std::string> MakeGlobal(std::string_view sql) try {
  std::vector<select_internal::LocalSite> sites;
  ZKCH_RETURN_IF_ERROR(select_internal::ParseWithSites(sql, sites).status());
  return select_internal::InsertGlobal(sql, std::move(sites));
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
