// The views of zkch/report/views.h, written to a sink. Those of a table make each row just before
// they write it, because all rows together can be far larger than the table. Each fails if the sink
// does.
#pragma once

#include "zkch/report/sink.h"
#include "zkch/report/views.h"

namespace zkch {

absl::Status WriteHosts(const View<HostRow>& view, Format format, const TextSink& sink);
absl::Status WriteTables(const View<TableRow>& view, Format format, const TextSink& sink);
absl::Status WriteDdl(const DdlView& view, Format format, const TextSink& sink);

absl::Status WriteReplicas(const Cluster& cluster, const Selection& selection, Format format,
                           const TextSink& sink);
absl::Status WriteQueue(const Cluster& cluster, const Selection& selection, Format format,
                        const TextSink& sink);
absl::Status WriteLog(const Cluster& cluster, const Selection& selection, Format format,
                      const TextSink& sink);
// If no table was named, the text only counts the finished ones.
absl::Status WriteMutations(const Cluster& cluster, const Selection& selection, Format format,
                            const TextSink& sink);
absl::Status WriteParts(const Cluster& cluster, const Selection& selection, Format format,
                        const TextSink& sink);
// Also fails as ViewLineage does, before it writes anything.
absl::Status WriteLineage(const Cluster& cluster, const Selection& selection, std::string_view part,
                          Format format, const TextSink& sink);

}  // namespace zkch
