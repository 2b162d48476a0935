// ClickHouse's own compression: blocks back to back, each with a checksum, a method and two sizes.
#pragma once

#include "base/input_stream.h"

namespace zkch {

// The format has no magic number, so this says only that `head` fits it.
bool StartsCompressedBlock(std::string_view head);

// What the blocks hold. It fails as any InputStream does.
InputStream UnpackBlocks(InputStream packed);

}  // namespace zkch
