#include "zkch/report/script.h"

#include <algorithm>
#include <set>

#include "check/reasons_json.h"
#include "check/steps.h"
#include "report/lines.h"

namespace zkch {
namespace {

std::string ScriptJson(const Script& script) {
  json::array sections;
  json::array statements;
  for (const ScriptSection& section : script.sections) {
    json::object object{{"kind", section.finding.kind},
                        {"path", section.finding.path},
                        {"steps", EncodeSteps(section.steps)}};
    if (!section.when.empty()) object["when"] = section.when;
    sections.emplace_back(std::move(object));
    for (size_t i = 0; i < section.steps.size(); ++i) {
      if (section.here[i] && section.when.empty()) statements.emplace_back(section.steps[i].sql);
    }
  }
  return PrettyJson(
      {{"schema", 1}, {"host", script.host}, {"statements", statements}, {"sections", sections}});
}

std::string StepElsewhere(const RemedyStep& step) {
  switch (step.type) {
    case RemedyStep::Type::kSql:
      return fmt::format("on {}: {}", step.host, step.sql);
    case RemedyStep::Type::kZkch:
      return CommandLineOf(step) + (step.effect == Effect::kReads ? "" : " --apply");
    case RemedyStep::Type::kManual:
      break;
  }
  return step.text;
}

// What must have happened elsewhere before the first statement of some section.
void AddPrerequisites(const Script& script, Lines& lines) {
  std::set<std::string> seen;
  for (const ScriptSection& section : script.sections) {
    for (size_t i = 0; section.when.empty() && !section.here[i]; ++i) {
      const RemedyStep& step = section.steps[i];
      if (step.effect == Effect::kReads) continue;
      const std::string line =
          step.type == RemedyStep::Type::kSql
              ? "the script of " + step.host + ", for the tables that say so below"
              : StepElsewhere(step);
      if (seen.empty()) lines.Add(0, "-- Save this script now. Before you run it, run:");
      if (seen.insert(line).second) lines.Add(0, "--   {}", line);
    }
  }
}

void AddSection(const ScriptSection& section, Lines& lines) {
  lines.Break();
  lines.Add(0, "-- {} {}", section.finding.kind, section.finding.path);
  const bool undecided = !section.when.empty();
  if (undecided) lines.Add(0, "-- Only if {}:", section.when);
  for (size_t i = 0; i < section.steps.size(); ++i) {
    const RemedyStep& step = section.steps[i];
    if (step.effect == Effect::kLosesData) lines.Add(0, "-- This can lose rows.");
    if (step.type != RemedyStep::Type::kManual && !step.text.empty())
      lines.Add(0, "-- {}", step.text);
    if (section.here[i]) {
      lines.Add(0, "{}{};", undecided ? "-- " : "", step.sql);
    } else {
      lines.Add(0, "--   {}", StepElsewhere(step));
    }
  }
}

}  // namespace

std::string RenderScript(const Script& script, Format format) {
  if (format == Format::kJson) return ScriptJson(script);
  Lines lines;
  if (script.sections.empty()) {
    lines.Add(0, "-- No finding asks for SQL on {}.", script.host);
    lines.Add(0, "-- `zkch schema` prints the CREATE statements of its peers' tables.");
    return lines.Take();
  }
  lines.Add(0, "-- The SQL that zkch doctor asks of {}. Indented comments are steps to take",
            script.host);
  lines.Add(0, "-- elsewhere, at that point.");
  AddPrerequisites(script, lines);
  for (const ScriptSection& section : script.sections) AddSection(section, lines);
  lines.Break();
  lines.Add(0, "-- {}", script.check.text);
  lines.Add(0, "--   {}", CommandLineOf(script.check));
  return lines.Take();
}

}  // namespace zkch
