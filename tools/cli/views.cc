#include "cli/diff.h"
#include "cli/programs.h"
#include "cli/viewing.h"
#include "zkch/model/duration.h"

namespace zkch::cli {
namespace {

ViewCommand AddView(Command& program, const std::string& name, const std::string& help) {
  ViewCommand added(program, name, help);
  added.DeclareUsual();
  return added;
}

ViewCommand AddViewOfTable(Command& program, const std::string& name, const std::string& help,
                           Times times = Times::kOnce) {
  ViewCommand added = AddView(program, name, help);
  added.command.Option("TABLE", "", times, NameOrPath(added.request.table),
                       times == Times::kOnce ? "A path, or db.table for all its shards"
                                             : "A path, or db.table; default: every table");
  return added;
}

}  // namespace

void DeclareViews(Command& program) {
  program.Section("Views");
  ViewCommand hosts =
      AddView(program, "hosts", "Each server's signs of life, replicas and owed tasks");
  hosts.view->DeclareAsking(hosts.command);
  hosts.DeclareAliases();
  AddView(program, "tables", "Every replicated table, and its replicas' state");
  AddViewOfTable(program, "replicas", "A table's replicas, and how far behind each is");
  AddViewOfTable(program, "queue", "What each replica has still to do", Times::kOptional);
  AddViewOfTable(program, "mutations", "Mutations, and what they wait for", Times::kOptional);

  ViewCommand log = AddViewOfTable(program, "log", "A table's replication log, decoded");
  log.command.Option("--tail", "N", Times::kOptional, Parsed(log.request.tail, ParsePositive),
                     "Only the newest N entries of each shard");
  log.command.Flag("--follow", log.request.follow, "Print new entries as they come, until Ctrl-C");
  log.command.Option("--interval", "DURATION", Times::kOptional,
                     Parsed(log.request.interval, ParseDuration),
                     "Between polls of --follow; default 1s");

  ViewCommand parts = AddViewOfTable(program, "parts", "Which replica has which part");
  parts.command.Option(
      "--lineage", "PART", Times::kOptional,
      [&request = parts.request](const std::string& part) {
        request.lineage = part;
        return absl::OkStatus();
      },
      "The inserts, merges and mutations that made it");

  ViewCommand ddl = AddView(program, "ddl", "Unfinished DDL of clusters and databases, by host");
  ddl.command.Flag("--all", ddl.request.all, "Finished tasks too");
  ddl.command.Flag("--wait", ddl.request.wait, "Wait until all have finished, be it with an error");
  ddl.command.Option("--wait-limit", "DURATION", Times::kOptional,
                     Parsed(ddl.request.wait_limit, ParseDuration),
                     "Give up --wait after this long, with exit 1");
  ddl.DeclareAliases();
  DeclareDiff(program);
}

}  // namespace zkch::cli
