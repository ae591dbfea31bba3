#include "source/file/file_source.h"

#include <map>

#include "base/error.h"
#include "source/debezium/debezium_reader.h"
#include "source/file/table_files.h"
#include "source/singer/singer_reader.h"

namespace lakeload {
namespace {

std::unique_ptr<InputFile> OpenFound(const FoundFile& found) {
  if (found.remote != nullptr) return std::make_unique<InputFile>(found.path, *found.remote, found.entry);
  return found.is_pipe ? InputFile::Spool(found.path) : std::make_unique<InputFile>(found.path);
}

void RefuseDiff(const Options& options) {
  if (options.capture.kind == Capture::kDiff)
    Fail(ErrorKind::kUsage, "--capture diff is for files of rows, not for Singer or Debezium messages. Leave it out");
}

class FileSource : public Source {
 public:
  FileSource(const FileLoad& load, const Options& options, Progress& progress)
      : options_(options), progress_(progress) {
    for (const auto& [table, files] : load.tables) {
      for (const FoundFile& found : files) {
        tables_[table].push_back({found, OpenFound(found)});
        tables_[table].back().file->SetEncoding(options.source.encoding);
      }
    }
  }

  bool is_pipe() const override { return false; }

  void Read(LoadSink& sink) override {
    try {
      ReadAll(sink);
    } catch (const Error&) {
      // A file that is still being written looks cut off, but is worth another try.
      CheckUnchanged();
      throw;
    }
    CheckUnchanged();
  }

 private:
  void CheckUnchanged() const {
    for (const auto& [table, files] : tables_) {
      for (const SourceFile& source : files) source.file->CheckUnchanged();
    }
  }

  // A tap's or a connector's output is often saved as .jsonl, and would make a nonsense table of its envelopes.
  Format FormatOf(const SourceFile& source) const {
    if (source.found.format != Format::kJsonLines || options_.source.format) return source.found.format;
    const TextChunk start = *ChunkReader(source.file->OpenStart(), source.file->name()).Next();
    const std::string_view line = LineCursor(start).line();
    return IsSingerMessage(line)             ? Format::kSinger
           : debezium::IsDebeziumEvent(line) ? Format::kDebezium
                                             : Format::kJsonLines;
  }

  // `files` come with the names that they give their tables.
  void ReadEvents(const std::map<const SourceFile*, std::string>& files, LoadSink& sink) {
    if (files.empty()) return;
    std::vector<const SourceFile*> in_order = files | std::views::keys | std::ranges::to<std::vector>();
    std::ranges::sort(in_order, {}, [](const SourceFile* source) { return source->found.sequence; });
    debezium::DebeziumReader reader(sink, options_, InputsOf(in_order), debezium::kLinesSource);
    for (const SourceFile* source : in_order)
      reader.ReadLines(source->file->Open(&progress_.bytes_read), source->file->name(), files.at(source),
                       source->input());
    reader.Finish();
  }

  void ReadAll(LoadSink& sink) {
    std::vector<const SourceFile*> singer_files;
    std::map<const SourceFile*, std::string> event_files;
    std::map<std::string, std::vector<const SourceFile*>> row_files;
    for (const auto& [table, files] : tables_) {
      for (const SourceFile& source : files) {
        progress_.bytes_in_all += source.file->bytes();
        if (const Format format = FormatOf(source); format == Format::kDebezium) {
          event_files[&source] = table;
        } else {
          (format == Format::kSinger ? singer_files : row_files[table]).push_back(&source);
        }
      }
    }
    if (!singer_files.empty() || !event_files.empty()) RefuseDiff(options_);
    std::ranges::sort(singer_files, {}, [](const SourceFile* source) { return source->found.sequence; });
    for (const auto& [table, files] : row_files) ReadTableFiles(table, files, sink, options_, progress_);
    ReadEvents(event_files, sink);
    SingerReader singer(sink, options_, InputsOf(singer_files));
    for (const SourceFile* source : singer_files) {
      singer.Read(source->file->Open(&progress_.bytes_read), source->file->name(), source->input());
    }
    singer.Finish();
  }

  const Options& options_;
  Progress& progress_;
  std::map<std::string, std::vector<SourceFile>> tables_;
};

}  // namespace

std::unique_ptr<Source> OpenFileLoad(const FileLoad& load, const Options& options, Progress& progress) {
  const FoundFile& first = load.tables.begin()->second.front();
  if (first.format == Format::kSinger || first.format == Format::kDebezium) RefuseDiff(options);
  if (first.is_pipe && (first.format == Format::kSinger || first.format == Format::kDebezium) &&
      !options.source.encoding.empty()) {
    Fail(ErrorKind::kUsage, "messages on a pipe must be UTF-8. Save them as a file, which --encoding can read");
  }
  if (first.is_pipe && first.format == Format::kSinger) return OpenSingerPipe(first.path, options);
  if (first.is_pipe && first.format == Format::kDebezium) return debezium::OpenPipeOfEvents(first.path, options);
  return std::make_unique<FileSource>(load, options, progress);
}

}  // namespace lakeload
