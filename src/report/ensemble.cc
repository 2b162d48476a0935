#include "zkch/report/ensemble.h"

#include "report/findings_parts.h"
#include "report/view_frame.h"
#include "zkch/report/usage.h"

namespace zkch {
namespace {

template <typename T>
json::value KnownOrNull(const std::optional<T>& value) {
  return value ? json::value(*value) : json::value();
}

std::string_view ProductName(ServerKind server) {
  if (server == ServerKind::kUnknown) return "";
  return server == ServerKind::kKeeper ? "Keeper" : "ZooKeeper";
}

std::string ZxidText(const MemberState& member) {
  return member.zxid ? fmt::format("{:#x}", *member.zxid) : "";
}

json::object EncodeMember(const MemberState& member) {
  const auto text = [](const std::string& value) {
    return value.empty() ? json::value() : json::value(value);
  };
  return {{"address", ToString(member.address)},
          {"role", ToString(member.role)},
          {"error", text(member.error)},
          {"same_as", text(member.same_as ? ToString(*member.same_as) : "")},
          {"server", text(Lower(ProductName(member.server)))},
          {"version", text(member.version)},
          {"zxid", text(ZxidText(member))},
          {"lag", KnownOrNull(member.lag)},
          {"nodes", KnownOrNull(member.nodes)},
          {"data_bytes", KnownOrNull(member.data_bytes)},
          {"connections", KnownOrNull(member.connections)},
          {"outstanding_requests", KnownOrNull(member.outstanding_requests)},
          {"ephemerals", KnownOrNull(member.ephemerals)},
          {"watches", KnownOrNull(member.watches)},
          {"average_latency_ms", KnownOrNull(member.average_latency_ms)},
          {"max_latency_ms", KnownOrNull(member.max_latency_ms)}};
}

void AddMemberGrid(const EnsembleState& ensemble, Lines& lines) {
  Grid grid({"MEMBER",
             "ROLE",
             "VERSION",
             "ZXID",
             {"LAG", Grid::kRight},
             {"AVG/MAX MS", Grid::kRight},
             {"CLIENTS", Grid::kRight},
             {"QUEUED", Grid::kRight},
             {"NODES", Grid::kRight},
             {"SIZE", Grid::kRight}});
  const auto number = [](const std::optional<int64_t>& value) {
    return value ? std::to_string(*value) : "";
  };
  for (const MemberState& member : ensemble.members) {
    const bool timed = member.average_latency_ms && member.max_latency_ms;
    grid.Add({ToString(member.address), std::string(ToString(member.role)),
              std::string(Trim(fmt::format("{} {}", ProductName(member.server), member.version))),
              ZxidText(member), number(member.lag),
              timed
                  ? fmt::format("{:.1f}/{:.0f}", *member.average_latency_ms, *member.max_latency_ms)
                  : "",
              number(member.connections), number(member.outstanding_requests), number(member.nodes),
              member.data_bytes ? FormatBytes(static_cast<uint64_t>(*member.data_bytes)) : ""});
    if (member.same_as) grid.Note("The same server as " + ToString(*member.same_as) + ".");
  }
  grid.WriteTo(lines);
}

std::string DescribeQuorum(const EnsembleState& ensemble) {
  if (ensemble.has_quorum() != true) return "Whether there is a leader is not known.";
  if (ensemble.voters == 1) return "One server, which serves. If it fails, all writes stop.";
  const std::optional<int64_t> spare = ensemble.spare_voters();
  if (!spare) return "There is a leader. How many members may fail is not known.";
  return fmt::format("All {} voters are in sync, and {} may fail.", *ensemble.voters, *spare);
}

}  // namespace

std::string RenderEnsemble(const EnsembleView& view, Format format) {
  const EnsembleState& ensemble = view.state;
  const Report& report = view.report;
  if (format == Format::kJson) {
    return ViewJson({{"has_quorum", KnownOrNull(ensemble.has_quorum())},
                     {"voters", KnownOrNull(ensemble.voters)},
                     {"voters_in_sync", KnownOrNull(ensemble.voters_in_sync)},
                     {"spare_voters", KnownOrNull(ensemble.spare_voters())},
                     {"members", EncodeViewRows(ensemble.members, EncodeMember)},
                     {"findings", EncodeViewRows(report.findings, EncodeFinding)},
                     {"unseen", JsonStrings(report.unseen)}},
                    report.gaps);
  }
  Lines lines;
  AddMemberGrid(ensemble, lines);
  AddFindings(report, /*every_finding=*/true, lines);
  lines.Break();
  if (report.findings.empty()) lines.Add(0, "{}", DescribeQuorum(ensemble));
  if (!report.unseen.empty()) lines.Add(0, "Not seen:");
  for (const std::string& sentence : report.unseen) lines.Add(2, "{}", sentence);
  std::string text = ViewText(lines, report.gaps);
  if (text.ends_with("\n\n")) text.pop_back();
  return text;
}

}  // namespace zkch
