#include "zkch/monitor/page.h"

#include "base/file.h"
#include "base/output_file.h"
#include "base/status.h"
#include "base/text.h"
#include "check/alike_tasks.h"
#include "zkch/report/html.h"

namespace zkch {

absl::StatusOr<Page> MakePage(const Client& client, const CheckOptions& check,
                              const ScanOptions& scan, const Control& control,
                              const std::optional<LifecycleOptions>& lifecycle) try {
  std::optional<Lifecycle> advice;
  if (lifecycle) {
    ZKCH_ASSIGN_OR_RETURN(advice, AdviseLifecycle(client, *lifecycle, scan, control));
  }
  ZKCH_ASSIGN_OR_RETURN(const Diagnosis diagnosis,
                        client.DiagnoseByTable(CountingAlikeTasks(check), scan, control));
  // The findings are worth having even if a struggling server does not last through this.
  const absl::StatusOr<Usage> usage = MeasureUsage(client.tree(), scan, /*top=*/10, control);
  if (absl::IsCancelled(usage.status())) return usage.status();
  absl::Status status = diagnosis.report.status();
  status.Update(usage.ok() ? Report{.gaps = usage->gaps}.status() : usage.status());
  if (advice) status.Update(Report{.gaps = advice->gaps}.status());
  if (advice && advice->log.bad_rows > 0) {
    status.Update(Error(absl::StatusCode::kDataLoss, "the query log has {}, first {}",
                        Count(advice->log.bad_rows, "bad row"), advice->log.bad_row_samples[0]));
  }
  return Page{
      RenderHtml(diagnosis.report, diagnosis.cluster, usage, check, advice ? &*advice : nullptr),
      status};
} catch (...) {
  return CaughtException();
}

absl::Status WritePage(const std::string& path, const Page& page) try {
  ZKCH_RETURN_IF_ERROR(CheckOutputFile(path, OutputKind::kPage));
  return ReplaceFile(path, 0600, [&](File& file) { return file.Write(page.html); });
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
