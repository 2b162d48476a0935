#include "check/steps.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace zkch {
namespace {

// Of statements that follow one another on one server, the text shows this many.
constexpr size_t kStatementsInText = 10;

std::string ShellLine(std::vector<std::string> argv) {
  for (std::string& word : argv) word = ShellQuote(word);
  return Join(argv, " ");
}

// The sentence that leads to a command or a statement. Empty if it needs none.
std::string Introduction(const RemedyStep& step) {
  std::vector<std::string> sentences;
  if (step.effect == Effect::kLosesData) sentences.emplace_back("This loses rows.");
  if (!step.text.empty()) sentences.push_back(step.text);
  if (step.type == RemedyStep::Type::kSql) {
    sentences.push_back(fmt::format("On {}, run:", step.host));
  } else if (step.type == RemedyStep::Type::kZkch && step.effect != Effect::kReads) {
    sentences.emplace_back("Read this plan, then add --apply:");
  }
  return Join(sentences, " ");
}

void AddRemedyLines(const RemedySteps& steps, std::vector<std::string>& lines) {
  for (auto step = steps.begin(); step != steps.end();) {
    if (std::string text = Introduction(*step); !text.empty()) lines.push_back(std::move(text));
    if (step->type != RemedyStep::Type::kSql) {
      if (step->type == RemedyStep::Type::kZkch) lines.push_back(ShellLine(step->argv));
      ++step;
      continue;
    }
    const auto end = std::find_if(step + 1, steps.end(), [&](const RemedyStep& next) {
      return next.host != step->host || !next.text.empty() || next.effect == Effect::kLosesData;
    });
    const auto count = static_cast<size_t>(end - step);
    for (size_t i = 0; i < std::min(count, kStatementsInText); ++i) lines.push_back((step++)->sql);
    if (step != end) {
      lines.push_back(fmt::format("... and {} more, which --format json lists.", end - step));
    }
    step = end;
  }
}

}  // namespace

RemedyStep ManualStep(Effect effect, std::string text) {
  return {.type = RemedyStep::Type::kManual, .effect = effect, .text = std::move(text)};
}

RemedyStep SqlStep(Effect effect, std::string host, std::string sql, std::string why) {
  return {.type = RemedyStep::Type::kSql,
          .effect = effect,
          .text = std::move(why),
          .host = std::move(host),
          .sql = std::move(sql)};
}

RemedyStep ZkchStep(const CheckOptions& options, Effect effect, std::vector<std::string> argv,
                    std::string why) {
  std::ranges::move(ShellWords(options.command_flags), std::back_inserter(argv));
  return {.type = RemedyStep::Type::kZkch,
          .effect = effect,
          .text = std::move(why),
          .argv = std::move(argv)};
}

std::vector<std::string> WithEvidence(const CheckOptions& options, std::vector<std::string> argv) {
  const auto add = [&](const char* flag, const std::string& value) {
    argv.insert(argv.end(), {flag, value});
  };
  for (const ServerName& name : options.evidence.gone_hosts) add("--gone-host", ToString(name));
  for (const std::string& name : options.evidence.gone_replicas) add("--gone-replica", name);
  for (const HostAlias& alias : options.evidence.aliases) add("--host-alias", ToString(alias));
  for (const ServerInventory& owner : options.evidence.inventories) {
    add("--inventory", ToString(owner.server) + "=" + owner.inventory.source);
  }
  const CheckOptions defaults;
  if (options.min_age != defaults.min_age) {
    const int64_t ms = absl::ToInt64Milliseconds(options.min_age);
    add("--min-age", ms % 1000 == 0 ? fmt::format("{}s", ms / 1000)
                                    : fmt::format("{}s{}ms", ms / 1000, ms % 1000));
  }
  if (options.tables_root != defaults.tables_root) add("--tables-root", options.tables_root);
  return argv;
}

void Append(RemedySteps& steps, RemedySteps more) {
  std::ranges::move(more, std::back_inserter(steps));
}

void WriteRemedies(std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    if (finding.steps.empty() && finding.otherwise.empty()) continue;
    finding.remedy.clear();
    AddRemedyLines(finding.steps, finding.remedy);
    for (const Alternative& alternative : finding.otherwise) {
      finding.remedy.push_back(fmt::format("Only if {}:", alternative.when));
      AddRemedyLines(alternative.steps, finding.remedy);
    }
  }
}

}  // namespace zkch
