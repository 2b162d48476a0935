#include "check/steps.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace zkch {
namespace {

// The sentences that lead to a command or a statement. Empty if it needs none.
std::string Introduction(const RemedyStep& step, const RemedyStep* before) {
  std::vector<std::string> sentences;
  if (step.effect == Effect::kLosesData) sentences.emplace_back("This can lose rows.");
  if (!step.text.empty()) sentences.push_back(step.text);
  if (step.type == RemedyStep::Type::kSql) {
    const bool goes_on = before != nullptr && before->host == step.host &&
                         before->effect == step.effect && sentences.empty();
    if (!goes_on) sentences.push_back(fmt::format("On {}, run:", step.host));
  } else if (step.type == RemedyStep::Type::kZkch && step.effect != Effect::kReads) {
    sentences.emplace_back("Read this plan, then add --apply:");
  }
  return Join(sentences, " ");
}

void AddRemedyLines(const RemedySteps& steps, std::vector<std::string>& lines) {
  const RemedyStep* before = nullptr;
  for (const RemedyStep& step : steps) {
    if (std::string text = Introduction(step, before); !text.empty())
      lines.push_back(std::move(text));
    if (step.type == RemedyStep::Type::kSql) lines.push_back(step.sql);
    if (step.type == RemedyStep::Type::kZkch) lines.push_back(CommandLineOf(step));
    before = &step;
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

namespace {

std::string DurationFlag(absl::Duration duration) {
  const int64_t ms = absl::ToInt64Milliseconds(duration);
  return ms % 1000 == 0 ? fmt::format("{}s", ms / 1000)
                        : fmt::format("{}s{}ms", ms / 1000, ms % 1000);
}

}  // namespace

std::vector<std::string> WithEvidence(const CheckOptions& options, std::vector<std::string> argv) {
  for (const ServerName& name : options.evidence.gone_hosts)
    argv.insert(argv.end(), {"--gone-host", ToString(name)});
  for (const std::string& name : options.evidence.gone_replicas)
    argv.insert(argv.end(), {"--gone-replica", name});
  return WithEvidenceButNotGone(options, std::move(argv));
}

std::vector<std::string> WithEvidenceButNotGone(const CheckOptions& options,
                                                std::vector<std::string> argv) {
  const auto add = [&](const char* flag, const std::string& value) {
    argv.insert(argv.end(), {flag, value});
  };
  for (const HostAlias& alias : options.evidence.aliases) add("--host-alias", ToString(alias));
  for (const ServerInventory& owner : options.evidence.inventories) {
    if (owner.inventory.origin != Inventory::Origin::kGiven) continue;
    add("--inventory", ToString(owner.server) + "=" + owner.inventory.source);
  }
  argv.insert(argv.end(), options.evidence.ask_flags.begin(), options.evidence.ask_flags.end());
  const CheckOptions defaults;
  if (options.min_age != defaults.min_age) add("--min-age", DurationFlag(options.min_age));
  // Of the commands that take evidence, only this one judges by it.
  if (options.stuck_after != defaults.stuck_after && argv.size() > 1 && argv[1] == "fix") {
    add("--stuck-after", DurationFlag(options.stuck_after));
  }
  if (options.tables_root != defaults.tables_root) add("--tables-root", options.tables_root);
  return argv;
}

std::string CommandLineOf(const RemedyStep& step) {
  std::vector<std::string> words = step.argv;
  for (std::string& word : words) word = ShellQuote(word);
  return Join(words, " ");
}

std::vector<std::string> RemedyLines(const RemedySteps& steps) {
  std::vector<std::string> lines;
  AddRemedyLines(steps, lines);
  return lines;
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
