// Every view by its name: what the tools print, as text or JSON.
//
//   absl::StatusOr<zkch::ViewResult> result = zkch::RunView(
//       client, {.name = "queue", .format = zkch::Format::kJson, .table = "shop.orders"},
//       [&](std::string_view piece) { return Send(piece); });
//
// docs/library.md lists the views. Errors are as in zkch.h. The functions are thread-safe.
#pragma once

#include "zkch/lifecycle/advice.h"
#include "zkch/report/sink.h"
#include "zkch/zkch.h"

namespace zkch {

// A view reads only the members that its ViewInfo lists. They mean what the tools' flags do.
struct ViewRequest {
  std::string name;
  Format format = Format::kText;
  bool verbose = false;  // Text lists every item, however many are alike.
  ScanOptions scan;
  CheckOptions check;

  std::string table;                // A path, or db.table for all its shards.
  std::vector<std::string> tables;  // The same, or HOST[:PORT] for all that a server has.
  std::string path;                 // A node, db.table or db.table/CHILD.
  std::vector<ServerName> hosts;
  std::string sql;
  std::string replica;
  std::optional<std::string> lineage;  // A part's name.
  std::optional<uint32_t> tail;
  std::optional<uint32_t> top;
  bool all = false;
  bool with_stats = false;
  bool recursive = false;
  bool raw = false;  // The value's exact bytes, secrets included.

  bool follow = false;  // Until the control cancels, which is a success.
  std::optional<absl::Duration> interval;
  std::optional<uint32_t> max_busy_percent;
  bool wait = false;
  std::optional<absl::Duration> wait_limit;

  std::optional<Source> before;  // What `diff` compares the tree with.
  bool exact = false;
  AclReading acls = AclReading::kSample;
  LifecycleOptions lifecycle;
  // A designated initialiser would draw warnings in the user's build.
  Request restore = [] {
    Request request;
    request.repair = Repair::kRestore;
    return request;
  }();
  std::string output;  // A file or a directory to write.
  bool apply = false;
  std::string journal_dir;

  // Both run on the calling thread. They get what the tools write to standard error.
  std::function<void(const std::string& note)> on_note;
  std::function<void(const std::vector<std::string>& warnings)> on_warnings;
};

struct ViewResult {
  // Why the output is not the whole truth, which it says too. DataLoss: something could not be
  // read. FailedPrecondition: a guard refused, or the tree contradicts the evidence.
  absl::Status status;
  // There are findings, differences or advice, or a wait ran out. The tools then exit with 1.
  bool found = false;
};

struct ViewInfo {
  std::string_view name;
  // The keys of its options as the C API spells them, such as "root" and "tail".
  std::vector<std::string_view> options;
};

std::vector<ViewInfo> ListViews();
// InvalidArgument, with near names, if there is none.
absl::StatusOr<ViewInfo> FindView(std::string_view name);

// Whether its output is something other than one JSON object or printable text: a dump, raw bytes,
// or a line for each event until it is cancelled.
bool IsStream(const ViewRequest& request);

// After an error the output may be cut short.
absl::StatusOr<ViewResult> RunView(const Client& client, const ViewRequest& request,
                                   const TextSink& sink, const Control& control = {});

// Opens the source only if the view needs it. So `preflight` can report a Keeper that gives no
// session, and an exact `diff` streams a dump in place of loading it.
absl::StatusOr<ViewResult> RunView(const Source& source, const ViewRequest& request,
                                   const TextSink& sink, const Control& control = {});

}  // namespace zkch
