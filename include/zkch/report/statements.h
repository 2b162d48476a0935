#pragma once

#include "zkch/check/preflight.h"
#include "zkch/check/schema.h"
#include "zkch/report/format.h"

namespace zkch {

// For the summaries of SummarizeScript, whose secrets are masked. JSON is one object to a line.
std::string RenderStatements(const std::vector<Statement>& statements, Format format);

// As RenderReport, with what was not seen and the conclusion.
std::string RenderPreflight(const Preflight& preflight, Format format, bool every_finding = false);

// The text is a script, with what is missing in comments.
std::string RenderSchemas(const std::vector<RebuiltSchema>& schemas, Format format);

}  // namespace zkch
