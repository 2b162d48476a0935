// The front door for SQL: statements checked against a tree, and rebuilt from one.
//
//   absl::StatusOr<zkch::Preflight> result = zkch::RunPreflight({.server = "keeper-1:9181"}, sql);
//   if (result.ok() && result->clear()) Execute(sql);
//
// Errors are as in zkch.h. All functions are thread-safe, and none writes.
#pragma once

#include "zkch/check/preflight.h"
#include "zkch/check/schema.h"
#include "zkch/zkch.h"

namespace zkch {

// `sql` is one or more statements. A Keeper without a leader is a reason, not an error.
absl::StatusOr<Preflight> RunPreflight(const Client& client, std::string_view sql,
                                       const PreflightOptions& options = {},
                                       const ScanOptions& scan = {}, const Control& control = {});
absl::StatusOr<Preflight> RunPreflight(const Source& source, std::string_view sql,
                                       const PreflightOptions& options = {},
                                       const ScanOptions& scan = {}, const Control& control = {});

// For callers that open their own client: the reason no-leader if that is what the failure of
// Client::Open shows, and otherwise the failure itself.
absl::StatusOr<Preflight> PreflightAfterFailure(const absl::Status& failure);

// A statement for each table that TablesNamed finds. NotFound if there is none.
absl::StatusOr<std::vector<RebuiltSchema>> RebuildSchemas(const Client& client,
                                                          std::string_view table,
                                                          const SchemaOptions& options = {},
                                                          const ScanOptions& scan = {},
                                                          const Control& control = {});

// The same for several names. One that is no replicated table may be anything that a Replicated
// database defines, or else a HOST[:PORT], which stands for all of RebuildServerSchemas.
absl::StatusOr<std::vector<RebuiltSchema>> RebuildSchemasOf(const Client& client,
                                                            const std::vector<std::string>& names,
                                                            const SchemaOptions& options = {},
                                                            const ScanOptions& scan = {},
                                                            const Control& control = {});

}  // namespace zkch
