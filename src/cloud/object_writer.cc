#include "cloud/object_writer.h"

#include <deque>
#include <future>

#include "base/error.h"
#include "base/log.h"
#include "base/threads.h"

namespace lakeload::cloud {
namespace {

class PartWriter : public ObjectWriter {
 public:
  PartWriter(Bucket& bucket, std::string key) : bucket_(bucket), key_(std::move(key)) {}

  ~PartWriter() override {
    sending_.clear();
    try {
      if (upload_) upload_->Abort();
    } catch (const std::exception& error) {
      Warn("the parts of an unfinished upload are left in the bucket: {}", error.what());
    }
  }

  void Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      // A full part waits for more, since the last must be known as such.
      if (part_.size() == kPartBytes) SendPart(/*is_last=*/false);
      const std::string_view piece = bytes.substr(0, kPartBytes - part_.size());
      if (part_.size() + piece.size() > kPartBytes / 2) part_.reserve(kPartBytes);
      part_ += piece;
      bytes.remove_prefix(piece.size());
    }
  }

  void Close() override {
    if (!upload_) return bucket_.Put(key_, std::exchange(part_, {}));
    SendPart(/*is_last=*/true);
    AwaitParts(0);
    // After a lost reply the upload is gone, because it has become the object.
    if (!bucket_.Send("write", key_, [&] { upload_->Finish(parts_); }, {Failure::Kind::kNoObject}) &&
        !bucket_.Stat(key_)) {
      Fail(ErrorKind::kRetry, "the upload of {} was cancelled before its end. Run the same command again", key_);
    }
    upload_.reset();
  }

 private:
  void SendPart(bool is_last) {
    if (!upload_) upload_ = bucket_.StartUpload(key_);
    AwaitParts(upload_->width() - 1);
    sending_.push_back(RunInBackground([this, number = parts_++, part = std::exchange(part_, {}), is_last] {
      bucket_.Send("write", key_, [&] { upload_->Send(number, part, is_last); });
    }));
  }

  void AwaitParts(size_t at_most) {
    while (sending_.size() > at_most) {
      std::future<void> oldest = std::move(sending_.front());
      sending_.pop_front();
      oldest.get();
    }
  }

  Bucket& bucket_;
  const std::string key_;
  std::string part_;
  int parts_ = 0;
  std::unique_ptr<Upload> upload_;
  std::deque<std::future<void>> sending_;
};

}  // namespace

std::unique_ptr<ObjectWriter> NewObjectWriter(Bucket& bucket, std::string key) {
  return std::make_unique<PartWriter>(bucket, std::move(key));
}

}  // namespace lakeload::cloud
