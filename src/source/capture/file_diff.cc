#include "source/capture/file_diff.h"

#include "model/table_plan.h"
#include "source/capture/diff_sink.h"

namespace lakeload::capture {
namespace {

// Each day's file may have another name, so a table has one checkpoint for all.
const std::string kFilesSource = std::string(kCapturePrefix) + "files";

class FileDiff : public Source {
 public:
  FileDiff(std::unique_ptr<Source> files, const Options& options, LoadRunner& runner, std::string default_schema)
      : files_(std::move(files)), options_(options), runner_(runner), default_schema_(std::move(default_schema)) {}

  bool is_pipe() const override { return false; }

  void Read(LoadSink& sink) override {
    DiffSink changes(sink, [&](StreamHeader& stream) {
      // Files are read a table at a time, so only one need hold its digests.
      changes.Finish();
      return BasisOf(stream);
    });
    files_->Read(changes);
    changes.Finish();
  }

 private:
  DiffBasis BasisOf(StreamHeader& stream) const {
    const TableName table = TableOfStream(stream, options_.table, default_schema_);
    const Recollection recalled = runner_.Recall(table, kFilesSource);
    const std::optional<Bookmark> stored = recalled.checkpoint.transform(Bookmark::Parse);
    const bool appends = recalled.memory && recalled.memory->mode == Mode::kAppend;
    const bool is_reset = stored && stored->is_reset;
    // Without digests that speak for the table, its own keys tell which rows have gone.
    const bool is_known = stored && !is_reset && stored->has_digests && (recalled.is_latest || appends);
    stream.has_events = stream.appends_events = stream.inputs_are_one = true;
    stream.is_whole = !is_known;
    if (is_reset) {
      Options refreshing = options_;
      refreshing.run.full_refresh = true;
      stream.options = std::make_shared<const Options>(std::move(refreshing));
    }
    return {.table = table.ToString(),
            .source = kFilesSource,
            .stored = stored,
            .blank = {.capture = Capture::kDiff},
            .starts_afresh = !is_known,
            .allows_empty = options_.table.allow_empty,
            .memory_bytes = options_.run.memory_bytes};
  }

  std::unique_ptr<Source> files_;
  const Options& options_;
  LoadRunner& runner_;
  std::string default_schema_;
};

}  // namespace

std::unique_ptr<Source> WithDiff(std::unique_ptr<Source> files, const Options& options, LoadRunner& runner,
                                 const std::string& default_schema) {
  if (options.capture.kind != Capture::kDiff) return files;
  if (options.run.replace_load) {
    Fail(ErrorKind::kUsage,
         "a load with --capture diff cannot be replaced. Load the corrected file under a new load id");
  }
  return std::make_unique<FileDiff>(std::move(files), options, runner, default_schema);
}

}  // namespace lakeload::capture
