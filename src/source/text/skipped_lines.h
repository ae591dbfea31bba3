#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "source/text/byte_stream.h"

// Lines end with LF, CRLF or CR, and quotes mean nothing in them.
namespace lakeload {

std::unique_ptr<ByteStream> WithoutFirstLines(std::unique_ptr<ByteStream> text, int64_t count);

// Lines of nothing but spaces and `delimiter` do not count.
// Reading throws, starting its message with `name`, if the lines are over a MiB in all.
std::unique_ptr<ByteStream> WithoutLastLines(std::unique_ptr<ByteStream> text, int64_t count, char delimiter,
                                             std::string name);

}  // namespace lakeload
