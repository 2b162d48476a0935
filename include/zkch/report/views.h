// Views as aligned text or as JSON.
#pragma once

#include "zkch/report/format.h"
#include "zkch/view/diff.h"
#include "zkch/view/follow.h"

namespace zkch {

std::string RenderHosts(const View<HostRow>& view, Format format);
std::string RenderTables(const View<TableRow>& view, Format format);
std::string RenderDdl(const DdlView& view, Format format);
// One line, unescaped and without its end: how many tasks are unfinished, and whom the first waits
// for.
std::string RenderDdlProgress(const DdlView& view);
std::string RenderDiff(const ClusterDiff& diff, Format format);

std::string RenderReplicas(const TableView<ReplicaRow>& view, Format format);
std::string RenderQueue(const TableView<EntryRow>& view, Format format);
std::string RenderLog(const TableView<EntryRow>& view, Format format);
std::string RenderMutations(const TableView<MutationRow>& view, Format format);
// For many tables: the text leaves out the finished ones, and counts them.
std::string RenderUnfinishedMutations(const TableView<MutationRow>& view, Format format);
std::string RenderParts(const TableView<PartRow>& view, Format format);
std::string RenderLineage(const TableView<LineageRow>& view, Format format);

// A line for each entry and event, in JSON too. Text names the shard only if `name_shards`.
std::string RenderLogPoll(const LogPoll& poll, Format format, bool name_shards);

}  // namespace zkch
