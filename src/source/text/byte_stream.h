#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

namespace lakeload {

class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Returns the bytes read, or nothing at the end.
  virtual std::optional<size_t> Read(std::span<char> buffer) = 0;

  // Whether Read gives up after a moment, so that few bytes, or none, mean only "no more yet".
  virtual bool may_pause() const { return false; }
};

// Standard input for "-", else a named pipe or device.
std::unique_ptr<ByteStream> OpenPipe(const std::string& path);

inline std::string PipeName(const std::string& path) { return path == "-" ? "standard input" : path; }

}  // namespace lakeload
