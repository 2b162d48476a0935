#include "zkch/model/columns.h"

#include "base/status.h"
#include "model/value_scanner.h"
#include "zkch/model/escape.h"

namespace zkch {
namespace {

constexpr int kNewestColumns = 1;

struct ColumnClause {
  std::string_view start;
  std::string Column::*member;
};

constexpr ColumnClause kColumnClauses[] = {
    {"COMMENT ", &Column::comment},       {"CODEC(", &Column::codec},
    {"STATISTICS(", &Column::statistics}, {"TTL ", &Column::ttl},
    {"SETTINGS ", &Column::settings},
};

// Tells a clause of a later release from a comment of ClickHouse 18, which has no keyword.
bool StartsWithClauseKeyword(std::string_view text) {
  const size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
  return end != std::string_view::npos && end >= 3 && (text[end] == '(' || text[end] == ' ');
}

void ReadColumnClause(ValueScanner& in, Column& column, bool follows_default) {
  std::string text = in.Escaped();
  for (const ColumnClause& clause : kColumnClauses) {
    if (text.starts_with(clause.start) && (column.*clause.member).empty()) {
      column.*clause.member = std::move(text);
      return;
    }
  }
  if (follows_default && !StartsWithClauseKeyword(text)) {
    column.bare_comment = std::move(text);
  } else {
    in.SetAside(fmt::format("`{}` {}\n", EscapeValue(column.name, '`'), EscapeValue(text)));
  }
}

Column ReadColumn(ValueScanner& in) {
  Column column;
  column.name = in.Quoted('`');
  in.Expect(" ");
  column.type = in.Escaped();
  if (column.type.empty()) in.Fail("expected a column's type");
  if (in.Accept("\t\t")) column.bare_comment = in.Escaped();
  for (const std::string_view kind : {"DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL"}) {
    if (in.Accept(fmt::format("\t{}\t", kind))) {
      column.default_kind = kind;
      column.default_expression = in.Escaped();
      break;
    }
  }
  for (bool first = true; in.Accept("\t"); first = false) {
    ReadColumnClause(in, column, first && !column.default_kind.empty());
  }
  in.Expect("\n");
  return column;
}

std::string ColumnLine(const Column& column) {
  std::string out = fmt::format("`{}` {}", EscapeValue(column.name, '`'), EscapeValue(column.type));
  if (!column.default_kind.empty()) {
    out += fmt::format("\t{}\t{}", column.default_kind, EscapeValue(column.default_expression));
  }
  if (!column.bare_comment.empty()) {
    out.append(column.default_kind.empty() ? "\t\t" : "\t") += EscapeValue(column.bare_comment);
  }
  for (const ColumnClause& clause : kColumnClauses) {
    if (!(column.*clause.member).empty()) out += "\t" + EscapeValue(column.*clause.member);
  }
  return out + "\n";
}

}  // namespace

absl::StatusOr<Columns> ParseColumns(std::string_view text) try {
  ValueScanner in("column list", text);
  Columns columns;
  columns.version = in.Version("columns format version: ", kNewestColumns);
  auto left = in.Number<size_t>(" \n");
  in.Expect(" columns:\n");
  for (; left > 0 && in.ok(); --left) {
    if (Column column = ReadColumn(in); in.ok()) columns.columns.push_back(std::move(column));
  }
  in.SetAsideLines();
  return in.Finish(std::move(columns));
} catch (...) {
  return CaughtException();
}

std::string ToString(const Columns& columns) {
  if (columns.version > kNewestColumns) return columns.not_understood;
  std::string out = fmt::format("columns format version: {}\n{} columns:\n", columns.version,
                                columns.columns.size());
  for (const Column& column : columns.columns) out += ColumnLine(column);
  return Respell(columns.spelling, out + columns.not_understood);
}

std::string ColumnDefinition(const Column& column) {
  std::vector<std::string> words = {column.type, column.default_kind, column.default_expression};
  if (!column.bare_comment.empty()) words.push_back("COMMENT " + SqlString(column.bare_comment));
  for (const ColumnClause& clause : kColumnClauses) words.push_back(column.*clause.member);
  std::erase(words, "");
  return Join(words, " ");
}

}  // namespace zkch
