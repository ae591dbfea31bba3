// lakeload with a store that fails on cue, for the end-to-end tests.
//
//   LAKELOAD_FAULT=ACTION:N:PATTERN   does ACTION at the Nth step whose description matches the regular expression
//   LAKELOAD_TRACE=FILE               appends each step's description, "OPERATION PATH", to the file
//
// The actions are kill_before, kill_after, fail_before, fail_after, lose_request, lose_reply, and stop_before, which
// waits for SIGCONT.

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include <re2/re2.h>

#include "base/posix_file.h"
#include "cli/cli.h"

namespace lakeload {
namespace {

class Faults {
 public:
  Faults() {
    if (const char* trace = std::getenv("LAKELOAD_TRACE")) trace_.open(trace, std::ios::app);
    if (const char* fault = std::getenv("LAKELOAD_FAULT")) {
      if (!re2::RE2::FullMatch(fault, R"((\w+):(\d+):(.*))", &action_, &steps_left_, &pattern_)) std::abort();
    }
  }

  // Runs one step. False if its caller must not learn how it went.
  bool Run(const std::string& step, const std::function<void()>& perform) {
    const std::string action = ActionAt(step);
    if (action == "kill_before") std::raise(SIGKILL);
    if (action == "stop_before") std::raise(SIGSTOP);
    if (action != "fail_before" && action != "lose_request") perform();
    if (action == "kill_after") std::raise(SIGKILL);
    if (action.starts_with("fail_")) {
      errno = ENOSPC;
      FailFromErrno("do", step);
    }
    return !action.starts_with("lose_");
  }

 private:
  std::string ActionAt(const std::string& step) {
    const std::scoped_lock lock(mutex_);
    trace_ << step << '\n' << std::flush;
    if (steps_left_ == 0 || !re2::RE2::PartialMatch(step, pattern_)) return "";
    return --steps_left_ == 0 ? action_ : "";
  }

  std::mutex mutex_;
  std::ofstream trace_;
  std::string action_;
  std::string pattern_;
  int steps_left_ = 0;
};

class FaultyWriter : public ObjectWriter {
 public:
  FaultyWriter(std::unique_ptr<ObjectWriter> writer, std::string path, Faults& faults)
      : writer_(std::move(writer)), path_(std::move(path)), faults_(faults) {}

  // The third write stands for them all: it leaves a file that is begun but not whole.
  void Write(std::string_view bytes) override {
    if (++writes_ != 3) return writer_->Write(bytes);
    faults_.Run("write " + path_, [&] { writer_->Write(bytes); });
  }

  void Close() override {
    faults_.Run("close " + path_, [&] { writer_->Close(); });
  }

 private:
  std::unique_ptr<ObjectWriter> writer_;
  std::string path_;
  Faults& faults_;
  int writes_ = 0;
};

class FaultyStore : public Store {
 public:
  FaultyStore(std::shared_ptr<Store> store, Faults& faults) : store_(std::move(store)), faults_(faults) {}

  std::string Locate(const std::string& path) const override { return store_->Locate(path); }
  Names List(const std::string& folder) override { return store_->List(folder); }
  Names ListAfter(const std::string& folder, const std::string& name) override {
    return store_->ListAfter(folder, name);
  }
  std::vector<Object> Walk(const std::string& folder) override { return store_->Walk(folder); }

  std::optional<std::string> Get(const std::string& path) override {
    std::optional<std::string> bytes;
    faults_.Run("get " + path, [&] { bytes = store_->Get(path); });
    return bytes;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override {
    std::shared_ptr<arrow::io::RandomAccessFile> file;
    faults_.Run("open " + path, [&] { file = store_->Open(path); });
    return file;
  }

  std::unique_ptr<ObjectWriter> Create(const std::string& path) override {
    std::unique_ptr<ObjectWriter> writer;
    faults_.Run("create " + path, [&] { writer = store_->Create(path); });
    return std::make_unique<FaultyWriter>(std::move(writer), path, faults_);
  }

  void Put(const std::string& path, std::string_view bytes) override {
    faults_.Run("put " + path, [&] { store_->Put(path, bytes); });
  }

  PutOutcome PutIfAbsent(const std::string& path, std::string_view bytes) override {
    PutOutcome outcome = PutOutcome::kUnknown;
    return faults_.Run("claim " + path, [&] { outcome = store_->PutIfAbsent(path, bytes); }) ? outcome
                                                                                             : PutOutcome::kUnknown;
  }

  void Sync(const std::string& folder) override {
    faults_.Run("sync " + folder, [&] { store_->Sync(folder); });
  }

  void Delete(const std::string& path) override {
    faults_.Run("delete " + path, [&] { store_->Delete(path); });
  }

 private:
  std::shared_ptr<Store> store_;
  Faults& faults_;
};

}  // namespace
}  // namespace lakeload

int main(int argc, char** argv) {
  lakeload::Faults faults;
  return lakeload::RunCommandLine(argc, argv, [&](std::shared_ptr<lakeload::Store> store) {
    return std::make_shared<lakeload::FaultyStore>(std::move(store), faults);
  });
}
