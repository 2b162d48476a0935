#include "zkch/report/statements.h"

#include "base/json.h"
#include "report/lines.h"
#include "zkch/report/findings.h"

namespace zkch {
namespace {

json::value NullIfEmpty(const std::string& text) {
  return text.empty() ? json::value() : json::value(text);
}

std::string StatementJson(const Statement& statement) {
  return JsonLine({{"sql", statement.masked_sql},
                   {"verb", statement.verb},
                   {"object", NullIfEmpty(statement.object)},
                   {"targets", JsonStrings(statement.targets)},
                   {"cluster", NullIfEmpty(statement.cluster)},
                   {"engine", NullIfEmpty(statement.engine)},
                   {"engine_args", JsonStrings(statement.engine_args)}});
}

std::string StatementText(const Statement& statement) {
  Lines lines;
  const auto add = [&](std::string_view name, const std::vector<std::string>& values) {
    if (values.size() == 1 && values[0].empty()) return;
    for (const std::string& value : values)
      lines.Add(0, "{:12} {}", std::exchange(name, ""), value);
  };
  add("verb", {statement.verb});
  add("object", {statement.object});
  add("targets", statement.targets);
  add("cluster", {statement.cluster});
  add("engine", {statement.engine});
  add("engine_args", statement.engine_args);
  return lines.Take();
}

std::string SchemaScript(const RebuiltSchema& schema) {
  Lines comments;
  for (const std::string& sentence : schema.missing) comments.Add(0, "-- {}", sentence);
  if (!schema.comes_with_database) return comments.Take() + schema.sql + ";\n";
  for (const std::string_view line : Split(schema.sql, '\n')) comments.Add(0, "-- {}", line);
  return comments.Take();
}

}  // namespace

std::string RenderStatements(const std::vector<Statement>& statements, Format format) {
  std::vector<std::string> pieces;
  pieces.reserve(statements.size());
  for (const Statement& statement : statements) {
    pieces.push_back(format == Format::kJson ? StatementJson(statement) : StatementText(statement));
  }
  return Join(pieces, format == Format::kJson ? "" : "\n");
}

std::string RenderPreflight(const Preflight& preflight, Format format, bool every_finding) {
  const std::string report = RenderReport(preflight.report, format, every_finding);
  if (format == Format::kJson) {
    json::object object = ParseJsonObject(report).value_or(json::object());
    object["complete"] = preflight.report.complete() && preflight.tree_read;
    object["clear"] = preflight.clear();
    object["unseen"] = JsonStrings(preflight.unseen);
    return PrettyJson(object);
  }
  Lines lines;
  lines.Add(0, "Not seen:");
  for (const std::string& sentence : preflight.unseen) lines.Add(2, "- {}", sentence);
  lines.Break();
  lines.Add(0, "{}", preflight.clear() ? "Keeper shows no reason to wait." : "Not clear to run.");
  return report + "\n" + lines.Take();
}

std::string RenderSchemas(const std::vector<RebuiltSchema>& schemas, Format format) {
  json::array databases;
  json::array tables;
  std::vector<std::string> scripts;
  for (const RebuiltSchema& schema : schemas) {
    json::object object{{"path", schema.path},
                        {"sql", schema.sql},
                        {"missing", JsonStrings(schema.missing)},
                        {"database", schema.database}};
    if (!schema.is_database) {
      object["table"] = schema.table;
      object["replicated_database"] = NullIfEmpty(schema.replicated_database);
      object["comes_with_database"] = schema.comes_with_database;
    }
    (schema.is_database ? databases : tables).push_back(std::move(object));
    scripts.push_back(SchemaScript(schema));
  }
  return format == Format::kJson
             ? PrettyJson({{"schema", 1}, {"tables", tables}, {"databases", databases}})
             : Join(scripts, "\n");
}

}  // namespace zkch
