// The pure part of a preflight. client/statements.cc reads what it needs.
#pragma once

#include "zkch/check/preflight.h"
#include "zkch/cluster/scan.h"
#include "zkch/sql/statement.h"

namespace zkch {

// What to give LoadDetails, twice: the second round depends on the first.
std::vector<DetailRequest> DetailsForPreflight(const Cluster& cluster,
                                               const std::vector<Statement>& statements);

// The Keeper path that a CREATE will use, with the macros that only servers know left in. Nothing
// if it has none, if the path cannot be in use yet, or if it cannot be told.
std::optional<std::string> CreatedPathPattern(const Statement& statement);

// Whether `text` is `pattern` with each {macro} replaced by one or more characters other than "/".
bool FitsPattern(std::string_view pattern, std::string_view text);

// Wants the details of DetailsForPreflight and LoadDdlDetails. `existing` holds the nodes that
// match the statements' CreatedPathPattern.
Preflight CheckStatements(const Cluster& cluster, const std::vector<Statement>& statements,
                          const std::vector<NodeRef>& existing,
                          const PreflightOptions& options = {});

}  // namespace zkch
