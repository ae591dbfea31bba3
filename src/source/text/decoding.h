#pragma once

#include <memory>
#include <string>

#include "source/text/byte_stream.h"

namespace lakeload {

// The text as UTF-8, which an empty `encoding` says that it is already. Reading throws at bytes that `encoding` does
// not have, with a message that `name` starts.
std::unique_ptr<ByteStream> AsUtf8(std::unique_ptr<ByteStream> bytes, const std::string& encoding, std::string name);

}  // namespace lakeload
