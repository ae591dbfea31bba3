#include <filesystem>
#include <fstream>

#include <unistd.h>

#include "destination/lake/lake.h"
#include "fuzz/targets.h"
#include "pipeline/load_sources.h"
#include "store/memory_store.h"

namespace lakeload::fuzz {
namespace {

struct InputFile {
  InputFile() = default;
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { unlink(path.c_str()); }

  std::string path = std::filesystem::temp_directory_path() / std::format("input_{}", getpid());
};

void DryRun(std::string_view bytes, Options options) {
  static const InputFile input;
  std::ofstream(input.path, std::ios::binary) << bytes;
  options.run.dry_run = true;
  // The input's length chooses among the ways through the reader.
  options.table.on_error = bytes.size() % 2 == 0 ? OnError::kFail : OnError::kReject;
  const std::unique_ptr<Destination> lake = OpenLake(NewMemoryStore(), options.run.memory_bytes);
  Progress progress;
  Accountant accountant(*lake, options.run, Accountant::Watch::kRun);
  LoadSources({input.path}, *lake, options, progress, accountant, [](const LoadReport&) {});
}

}  // namespace

void FuzzSinger(std::string_view bytes) {
  // A BATCH message names files, and those are not the fuzzer's to read.
  if (bytes.contains("manifest") || bytes.contains("\\u006") || bytes.contains("\\u007")) return;
  DryRun(bytes, {.source = {.format = Format::kSinger},
                 .singer = {.is_target = bytes.size() % 3 == 0, .adds_metadata = bytes.size() % 3 != 1},
                 .transform = {.flattening_max_depth = bytes.size() % 5 == 0 ? 2 : 0}});
}

void FuzzDebezium(std::string_view bytes) {
  DryRun(bytes, {.source = {.format = Format::kDebezium}, .table = {.key = Names{"id"}}});
}

void FuzzCsv(std::string_view bytes) { DryRun(bytes, {.source = {.format = Format::kCsv}}); }
void FuzzJsonLines(std::string_view bytes) { DryRun(bytes, {.source = {.format = Format::kJsonLines}}); }

}  // namespace lakeload::fuzz
