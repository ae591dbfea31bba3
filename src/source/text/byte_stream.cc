#include "source/text/byte_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/posix_file.h"
#include "base/signals.h"

namespace lakeload {
namespace {

constexpr int kPipeBytes = 1 << 20;

class PipeStream : public ByteStream {
 public:
  explicit PipeStream(const std::string& path) : name_(PipeName(path)) {
    if (path != "-") descriptor_ = file_.emplace(path, O_RDONLY).descriptor();
    // A larger buffer means fewer turns between the writer and us. It fails harmlessly on anything but a pipe.
    fcntl(descriptor_, F_SETPIPE_SZ, kPipeBytes);
  }

  std::optional<size_t> Read(std::span<char> buffer) override {
    constexpr int kPatienceMillis = 100;
    const Stopwatch waited;
    size_t filled = 0;
    while (!ended_ && filled < buffer.size() && waited.seconds() * 1000 < kPatienceMillis) {
      pollfd readable{.fd = descriptor_, .events = POLLIN};
      // After a signal, what the pipe holds is still read, but no more is waited for.
      const bool winds_down = WindDown::WasAsked();
      if ((winds_down && bytes_after_signal_ >= kPipeBytes) ||
          poll(&readable, 1, winds_down ? 0 : kPatienceMillis) <= 0) {
        ended_ = winds_down;
        break;
      }
      const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, &buffer[filled], buffer.size() - filled));
      if (count < 0) FailFromErrno("read", name_);
      ended_ = count == 0;
      filled += count;
      if (winds_down) bytes_after_signal_ += count;
    }
    return ended_ && filled == 0 ? std::nullopt : std::optional(filled);
  }

  bool may_pause() const override { return true; }

 private:
  std::string name_;
  std::optional<PosixFile> file_;
  int descriptor_ = STDIN_FILENO;
  bool ended_ = false;
  int64_t bytes_after_signal_ = 0;
};

}  // namespace

std::unique_ptr<ByteStream> OpenPipe(const std::string& path) { return std::make_unique<PipeStream>(path); }

}  // namespace lakeload
