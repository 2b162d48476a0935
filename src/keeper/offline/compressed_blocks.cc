#include "keeper/offline/compressed_blocks.h"

#include <lz4.h>
#include <zstd.h>

#include "base/status.h"
#include "keeper/offline/city_hash.h"
#include "keeper/offline/little_endian.h"

namespace zkch {
namespace {

constexpr size_t kBlockChecksumBytes = 16;
constexpr size_t kBlockHeaderBytes = 9;  // After the checksum, and counted in the packed size.

struct BlockHeader {
  enum Method : uint8_t { kNone = 0x02, kLz4 = 0x82, kZstd = 0x90 };

  explicit BlockHeader(std::string_view head)
      : checksum{LittleEndianAt<uint64_t>(head), LittleEndianAt<uint64_t>(head, 8)},
        method(LittleEndianAt<uint8_t>(head, 16)),
        packed_bytes(LittleEndianAt<uint32_t>(head, 17)),
        plain_bytes(LittleEndianAt<uint32_t>(head, 21)) {}

  bool valid() const {
    return (method == kNone || method == kLz4 || method == kZstd) &&
           packed_bytes >= kBlockHeaderBytes;
  }

  Hash128 checksum;
  uint8_t method;
  size_t packed_bytes;
  size_t plain_bytes;
};

// Whether the payload gives exactly the stated size.
bool UnpackPayload(const BlockHeader& header, std::string_view payload, char* out) {
  const size_t size = header.plain_bytes;
  if (header.method == BlockHeader::kLz4) {
    return LZ4_decompress_safe(payload.data(), out, static_cast<int>(payload.size()),
                               static_cast<int>(size)) == static_cast<int>(size);
  }
  if (header.method == BlockHeader::kZstd) {
    return ZSTD_decompress(out, size, payload.data(), payload.size()) == size;
  }
  return payload.size() == size && payload.copy(out, size) == size;
}

class BlockDecoder : public InputStream::Decoder {
 public:
  explicit BlockDecoder(InputStream packed) : packed_(std::move(packed)) {}

  absl::Status AppendTo(std::string& out) override {
    constexpr size_t kHeadBytes = kBlockChecksumBytes + kBlockHeaderBytes;
    for (const size_t size = out.size(); out.size() == size;) {
      ZKCH_ASSIGN_OR_RETURN(const std::string_view head, packed_.Peek(kHeadBytes));
      if (head.empty()) break;
      if (head.size() < kHeadBytes) return PackedDataCut(packed_);
      ZKCH_RETURN_IF_ERROR(AppendBlock(BlockHeader(head), out));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status AppendBlock(const BlockHeader& header, std::string& out) {
    if (!header.valid()) return PackedDataDamaged(packed_, "no block starts here");
    if (header.packed_bytes > kMaxPackedBlock || header.plain_bytes > kMaxPackedBlock) {
      return PackedBlockTooLarge(packed_);
    }
    const size_t whole = kBlockChecksumBytes + header.packed_bytes;
    ZKCH_ASSIGN_OR_RETURN(std::string_view block, packed_.Peek(whole));
    if (block.size() < whole) return PackedDataCut(packed_);
    block.remove_prefix(kBlockChecksumBytes);
    if (CityHash128(block) != header.checksum) {
      return PackedDataDamaged(packed_, "a block fails its checksum");
    }
    const size_t size = out.size();
    out.resize(size + header.plain_bytes);
    if (!UnpackPayload(header, block.substr(kBlockHeaderBytes), out.data() + size)) {
      out.resize(size);
      return PackedDataDamaged(packed_, "a block does not unpack to its stated size");
    }
    packed_.Skip(whole);
    return absl::OkStatus();
  }

  InputStream packed_;
};

}  // namespace

bool StartsCompressedBlock(std::string_view head) {
  // ClickHouse's own limit, which also tells a block from text.
  constexpr size_t kLargest = size_t{1} << 30;
  const BlockHeader header(head);
  return header.valid() && header.packed_bytes < kLargest && header.plain_bytes < kLargest;
}

InputStream UnpackBlocks(InputStream packed) {
  std::string path = packed.path();
  return {std::move(path), std::make_unique<BlockDecoder>(std::move(packed)), true};
}

}  // namespace zkch
