#include "zkch/report/views.h"

#include "base/status.h"
#include "base/text.h"
#include "cli/common.h"
#include "cli/diff.h"
#include "cli/programs.h"
#include "zkch/model/duration.h"
#include "zkch/view/ddl_wait.h"

namespace zkch::cli {
namespace {

struct ViewFlags {
  Common common;
  std::string table;
  std::optional<std::string> lineage;
  bool all = false;
  bool follow = false;
  absl::Duration interval = absl::Seconds(1);
  std::optional<uint32_t> tail;
  bool wait = false;
  std::optional<absl::Duration> wait_limit;
};

// What a view is made from.
struct Viewing {
  const ViewFlags& flags;
  TreeReader& tree;
  Cluster& cluster;
  const Control& control;
  const Client& client;

  template <typename T>
  int Show(const T& view, std::string (*render)(const T&, Format)) const {
    return Finish(render(view, flags.common.format), view.gaps.empty() ? kClean : kIncomplete);
  }

  absl::StatusOr<Selection> Select() const {
    if (flags.table.empty()) return SelectAllTables(cluster);
    return SelectTables(cluster, flags.table);
  }

  // `make` takes the cluster and the selection, and may fail.
  template <typename T, typename Make>
  int ShowTable(TableAspect aspect, Make make, std::string (*render)(const T&, Format)) const {
    const absl::StatusOr<Selection> selection = Select();
    if (!selection.ok()) return Fail(selection.status());
    const absl::Status loaded = flags.tail
                                    ? LoadLogTail(tree, *selection, *flags.tail, cluster, control)
                                    : LoadFor(aspect, tree, *selection, cluster, control);
    if (!loaded.ok()) return Fail(loaded);
    const absl::StatusOr<T> view = make(cluster, *selection);
    return view.ok() ? Show(*view, render) : Fail(view.status());
  }
};

int FollowLog(const Viewing& v) {
  if (!v.flags.common.source.from.empty()) {
    return Fail(BadInput("--follow needs a server: a dump does not change"));
  }
  if (v.flags.interval <= absl::ZeroDuration()) return Fail(BadInput("--interval must be above 0"));
  const absl::StatusOr<Selection> selection = SelectTables(v.cluster, v.flags.table);
  if (!selection.ok()) return Fail(selection.status());
  absl::StatusOr<LogFollower> follower =
      LogFollower::Start(v.tree, *selection, v.control, v.flags.tail.value_or(0));
  if (!follower.ok()) return Fail(follower.status());
  Tell(fmt::format("waiting for new entries in {}; Ctrl-C ends",
                   Count(selection->tables.size(), "log")));
  bool complete = true;
  const auto print = [&](const LogPoll& poll) {
    complete = complete && poll.gaps.empty();
    return Print(RenderLogPoll(poll, v.flags.common.format, selection->tables.size() > 1));
  };
  absl::Status status = print({.gaps = GapsOf(v.cluster, *selection)});
  if (status.ok()) status = follower->Run(v.flags.interval, print, v.control);
  if (!status.ok()) return Fail(status);
  return complete ? kClean : kIncomplete;
}

int ShowLog(const Viewing& v) {
  return v.flags.follow ? FollowLog(v) : v.ShowTable(TableAspect::kLog, ViewLog, RenderLog);
}

int ShowQueue(const Viewing& v) { return v.ShowTable(TableAspect::kQueue, ViewQueue, RenderQueue); }

int ShowMutations(const Viewing& v) {
  return v.ShowTable(TableAspect::kMutations, ViewMutations,
                     v.flags.table.empty() ? RenderUnfinishedMutations : RenderMutations);
}

int ShowParts(const Viewing& v) {
  if (!v.flags.lineage) return v.ShowTable(TableAspect::kParts, ViewParts, RenderParts);
  const auto trace = [&](const Cluster& cluster, const Selection& selection) {
    return ViewLineage(cluster, selection, *v.flags.lineage);
  };
  return v.ShowTable(TableAspect::kLineage, trace, RenderLineage);
}

int WaitForDdl(const Viewing& v) {
  const Common& common = v.flags.common;
  DdlWaitOptions options{common.scan, common.check.evidence.aliases, v.flags.all};
  if (v.flags.wait_limit) options.limit = *v.flags.wait_limit;
  // A dump does not change.
  if (!common.source.from.empty()) options.limit = absl::ZeroDuration();
  options.on_change = [](const DdlView& view) { Tell(RenderDdlProgress(view)); };
  const absl::StatusOr<DdlView> view = AwaitDdl(v.tree, options, v.control);
  if (!view.ok()) return Fail(view.status());
  const int code = view->unfinished() == 0 ? kClean : kFindings;
  return Finish(RenderDdl(*view, common.format), view->gaps.empty() ? code : kIncomplete);
}

int ShowDdl(const Viewing& v) {
  if (v.flags.wait) return WaitForDdl(v);
  if (v.flags.wait_limit) return Fail(BadInput("--wait-limit needs --wait"));
  const absl::Status loaded = LoadDatabaseLogs(v.tree, /*all=*/true, v.cluster, v.control);
  if (!loaded.ok()) return Fail(loaded);
  return v.Show(ViewDdl(v.cluster, v.flags.all, v.flags.common.check.evidence.aliases), RenderDdl);
}

class ViewCommands {
 public:
  explicit ViewCommands(Command& program) : program_(program) {}

  // Only one command runs, so all share these.
  ViewFlags& flags() { return *flags_; }

  Command Add(const std::string& name, const std::string& help, int (*show)(const Viewing&)) {
    Command command = Declare(name, help);
    command.Action([flags = flags_, show] {
      return flags->common.WithClient([&](const Client& client, const Control& control) {
        absl::StatusOr<Cluster> cluster = client.Scan(flags->common.scan, control);
        return cluster.ok() ? show({*flags, client.tree(), *cluster, control, client})
                            : Fail(cluster.status());
      });
    });
    return command;
  }

  Command AddOfTable(const std::string& name, const std::string& help, int (*show)(const Viewing&),
                     Times times = Times::kOnce) {
    Command command = Add(name, help, show);
    command.Option("TABLE", "", times, NameOrPath(flags_->table),
                   times == Times::kOnce ? "A path, or db.table for all its shards"
                                         : "A path, or db.table; default: every table");
    return command;
  }

  void AddAliases(Command& command) {
    command.Option("--host-alias", "A=B", Times::kAny,
                   Parsed(flags_->common.check.evidence.aliases, ParseHostAlias),
                   "Two names are one server");
  }

 private:
  Command Declare(const std::string& name, const std::string& help) {
    Command command = program_.Subcommand(name, help);
    flags_->common.DeclareSource(command);
    flags_->common.DeclareScope(command);
    flags_->common.DeclareFormat(command);
    return command;
  }

  Command& program_;
  std::shared_ptr<ViewFlags> flags_ = std::make_shared<ViewFlags>();
};

}  // namespace

void DeclareViews(Command& program) {
  program.Section("Views");
  ViewCommands views(program);
  ViewFlags& flags = views.flags();

  Command hosts = views.Add(
      "hosts", "Each server's signs of life, replicas and owed tasks", [](const Viewing& v) {
        const auto asked = v.client.WithAnswers(v.cluster, v.flags.common.check, {}, v.control);
        return asked.ok() ? v.Show(ViewHostsAsked(v.cluster, asked->evidence), RenderHosts)
                          : Fail(asked.status());
      });
  flags.common.DeclareAsking(hosts);
  views.AddAliases(hosts);
  views.Add("tables", "Every replicated table, and its replicas' state",
            [](const Viewing& v) { return v.Show(ViewTables(v.cluster), RenderTables); });
  views.AddOfTable("replicas", "A table's replicas, and how far behind each is",
                   [](const Viewing& v) {
                     return v.ShowTable(TableAspect::kReplicas, ViewReplicas, RenderReplicas);
                   });
  views.AddOfTable("queue", "What each replica has still to do", ShowQueue, Times::kOptional);
  views.AddOfTable("mutations", "Mutations, and what they wait for", ShowMutations,
                   Times::kOptional);

  Command log = views.AddOfTable("log", "A table's replication log, decoded", ShowLog);
  log.Option("--tail", "N", Times::kOptional, Parsed(flags.tail, ParsePositive),
             "Only the newest N entries of each shard");
  log.Flag("--follow", flags.follow, "Print new entries as they come, until Ctrl-C");
  log.Option("--interval", "DURATION", Times::kOptional, Parsed(flags.interval, ParseDuration),
             "Between polls of --follow; default 1s");

  Command parts = views.AddOfTable("parts", "Which replica has which part", ShowParts);
  parts.Option(
      "--lineage", "PART", Times::kOptional,
      [&flags](const std::string& part) {
        flags.lineage = part;
        return absl::OkStatus();
      },
      "The inserts, merges and mutations that made it");

  Command ddl = views.Add("ddl", "Unfinished DDL of clusters and databases, by host", ShowDdl);
  ddl.Flag("--all", flags.all, "Finished tasks too");
  ddl.Flag("--wait", flags.wait, "Wait until all have finished, be it with an error");
  ddl.Option("--wait-limit", "DURATION", Times::kOptional, Parsed(flags.wait_limit, ParseDuration),
             "Give up --wait after this long, with exit 1");
  views.AddAliases(ddl);
  DeclareDiff(program);
}

}  // namespace zkch::cli
