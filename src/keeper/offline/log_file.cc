#include "keeper/offline/log_file.h"

#include <array>

#include "keeper/file_limits.h"
#include "keeper/jute.h"

namespace zkch {
namespace {

constexpr size_t kLogHeaderBytes = 16;
constexpr size_t kRecordHeadBytes = 12;
constexpr char kRecordEnd = 'B';

// A length that damage has raised swallows the later records, and would pass for a torn write.
bool StartsWithWholePayload(std::string_view bytes, int64_t checksum) {
  uint32_t sum = Adler32({});
  size_t summed = 0;
  for (size_t end = bytes.find(kRecordEnd); end != std::string_view::npos;
       end = bytes.find(kRecordEnd, end + 1)) {
    sum = Adler32(bytes.substr(summed, end - summed), sum);
    summed = end;
    if (sum == checksum) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<LogFile> LogFile::Open(const std::string& path) {
  ZKCH_ASSIGN_OR_RETURN(InputStream in, InputStream::Open(path));
  LogFile file(std::move(in));
  ZKCH_RETURN_IF_ERROR(file.ReadHeader());
  return file;
}

absl::Status LogFile::ReadHeader() {
  ZKCH_ASSIGN_OR_RETURN(const std::string_view header, in_.Peek(kLogHeaderBytes));
  if (header.size() < kLogHeaderBytes) return ExpectEnd(header.size(), {});
  if (!header.starts_with(kLogMagic)) return ExpectEnd(0, "this is not a ZooKeeper log");
  if (const int32_t version = JuteReader(header.substr(4)).Int(); version != 2) {
    return Damaged(fmt::format("the log has format version {}, and zkch reads version 2", version));
  }
  in_.Skip(kLogHeaderBytes);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Txn>> LogFile::Next() {
  record_offset_ = in_.offset();
  ZKCH_ASSIGN_OR_RETURN(const std::string_view head, in_.Peek(kRecordHeadBytes));
  JuteReader fields(head);
  const int64_t checksum = fields.Long();
  const size_t length = static_cast<uint32_t>(fields.Int());
  if (length == 0) {
    ZKCH_RETURN_IF_ERROR(ExpectEnd(head.size(), "the record is blank, yet more follows it"));
    return std::nullopt;
  }
  if (length > kMaxRecordBytes) {
    return Damaged(
        fmt::format("a record of {} bytes is over the limit of {}", length, kMaxRecordBytes));
  }
  ZKCH_ASSIGN_OR_RETURN(const std::string_view record, in_.Peek(kRecordHeadBytes + length + 1));
  const std::string_view body = record.substr(kRecordHeadBytes);
  if (body.size() <= length || body.back() == '\0') {
    if (StartsWithWholePayload(body, checksum)) return Damaged("the record's length is wrong");
    ZKCH_RETURN_IF_ERROR(ExpectEnd(record.size(), "the record is torn, yet more follows it"));
    return std::nullopt;
  }
  const std::string_view payload = body.substr(0, length);
  if (Adler32(payload) != checksum) return Damaged("the record does not match its checksum");
  if (body.back() != kRecordEnd) return Damaged("the record lacks its end mark");
  absl::StatusOr<Txn> txn = ParseTxn(payload);
  if (!txn.ok()) return Damaged(Message(txn.status()));
  in_.Skip(record.size());
  return *std::move(txn);
}

absl::Status LogFile::ExpectEnd(size_t seen, std::string_view otherwise) {
  static constexpr std::array<char, 4096> kPadding{};
  for (in_.Skip(seen);;) {
    ZKCH_ASSIGN_OR_RETURN(const std::string_view bytes, in_.Peek(kPadding.size()));
    if (bytes.empty()) return absl::OkStatus();
    if (bytes != std::string_view(kPadding.data(), bytes.size())) return Damaged(otherwise);
    in_.Skip(bytes.size());
  }
}

absl::Status LogFile::Damaged(std::string_view why) const {
  return BadInput("{}: {}", Place(), why);
}

}  // namespace zkch
