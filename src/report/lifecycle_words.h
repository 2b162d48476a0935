// The sentences about retention that the terminal and the page share.
#pragma once

#include "zkch/lifecycle/advice.h"

namespace zkch::retention_words {

inline constexpr std::string_view kAboutUnread =
    "No TTL is offered: they may be read through a name that could not be resolved.";
inline constexpr std::string_view kAboutUnresolved =
    "Each may be a view or a Distributed table in front of any table above. --inventory defines "
    "them.";

std::vector<const TableAdvice*> TablesThatAre(const Lifecycle& lifecycle, Retention status);

std::string Coverage(const Lifecycle& lifecycle);
// Stands above the statements, since whoever pastes one may read no further.
std::string BeforeRunning(const Lifecycle& lifecycle);
std::string RowCounts(const QueryLogSummary& log);
std::string QueryCount(const TableAdvice& table);
// "30d", or "-".
std::string InDays(const std::optional<int64_t>& days);
// For a table that may have a query without a bound: "30d" or "unbounded".
std::string LongestLookback(const TableAdvice& table);
// "set a TTL of 38d", "none", ...
std::string Outcome(const TableAdvice& table);
std::string WhatGoes(const Expiry& expiry);
// "3 queries by ana, fingerprint 0123456789ab, set aside"
std::string Senders(const UnboundedQueries& group);
// "Without them: ..."
std::string WithoutThem(const AdviceWithout& advice);
std::string Whence(const LoggedQuery& query);

}  // namespace zkch::retention_words
