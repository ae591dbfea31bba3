#include "cli/cli.h"

#include <csignal>
#include <filesystem>
#include <map>
#include <span>

#include <CLI/CLI.hpp>
#include <arrow/util/thread_pool.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/http.h"
#include "base/log.h"
#include "base/threads.h"
#include "cli/abandon_command.h"
#include "cli/check_command.h"
#include "cli/load_command.h"
#include "cli/maintain_command.h"
#include "cli/reconcile_command.h"
#include "cli/replay_command.h"
#include "cli/show_command.h"
#include "cli/singer_about.h"
#include "cli/singer_log.h"
#include "cli/state_command.h"
#include "cli/status_command.h"
#include "config/option_table.h"
#include "config/option_values.h"
#include "config/passwords.h"
#include "config/singer_settings.h"
#include "source/trigger/trigger_capture.h"

namespace lakeload {
namespace {

// Each would look for its files where it was built.
void PointLibrariesAtThisMachine() {
  std::error_code ignored;
  const auto bundled = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "../libexec/lakeload";
  if (std::filesystem::is_directory(bundled, ignored)) {
    setenv("SASL_PATH", (bundled / "sasl2").c_str(), /*replace=*/0);
    setenv("MARIADB_PLUGIN_DIR", (bundled / "mariadb/plugin").c_str(), /*replace=*/0);
  }
  // For libpq and ODBC drivers, which take OpenSSL's default.
  if (!TrustedCertificates().empty()) setenv("SSL_CERT_FILE", TrustedCertificates().c_str(), /*replace=*/0);
  // Debian's odbcinst.ini names a driver's file without this folder.
  setenv("LTDL_LIBRARY_PATH", "/usr/lib/x86_64-linux-gnu/odbc", /*replace=*/0);
}

void PrepareProcess() {
  // A file size limit then shows as an error from the write, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  // Each stream of a tap has a file open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // Arrow's default allocator keeps twice the memory, and spends longer on fresh pages.
  setenv("ARROW_DEFAULT_MEMORY_POOL", "jemalloc", /*replace=*/0);
  PointLibrariesAtThisMachine();
  Check(arrow::SetCpuThreadPoolCapacity(CoreCount()));
}

// The parser's messages quote the arguments that it did not expect.
std::string WithoutPasswords(std::string message, std::span<char*> arguments) {
  constexpr std::string_view kMask = "***";
  for (const std::string argument : arguments) {
    // All of a webhook's URL is a secret.
    if (!MayHoldPassword(argument) && !argument.contains("http://") && !argument.contains("https://")) continue;
    const std::string value = argument.starts_with("--") ? argument.substr(argument.find('=') + 1) : argument;
    for (size_t at = message.find(value); !value.empty() && at != std::string::npos;
         at = message.find(value, at + kMask.size()))
      message.replace(at, value.size(), kMask);
  }
  return message;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "lakeload " LAKELOAD_VERSION);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(34);
    app_.get_formatter()->right_column_width(86);
  }

  int Run(int argc, char** argv, const StoreWrapper& wrap_store) {
    try {
      app_.parse(argc, argv);
      if (output_.json) trigger::KeepScriptsOffStdout();
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      const std::string command = app_.get_subcommands().empty() ? "" : app_.get_subcommands()[0]->get_name() + " ";
      const Error usage(ErrorKind::kUsage, std::format("{}. `lakeload {}--help` lists what is accepted",
                                                       WithoutPasswords(error.what(), std::span(argv, argc)), command));
      if ((load_->parsed() || run_->parsed() || replay_->parsed()) &&
          std::ranges::contains(std::span(argv, argc), std::string_view("--json")))
        PrintFailureAsJson(usage);
      throw Error(usage);
    }
    if (load_->parsed()) return RunLoad(output_, [this] { return PipelineOfLoad(sources_, Settings()); }, wrap_store);
    if (run_->parsed())
      return RunLoad(output_, [this] { return PipelineOfFile(pipeline_file_, GivenFlags()); }, wrap_store);
    if (check_->parsed()) {
      const Pipeline pipeline = PipelineOf(sources_, GivenFlags());
      return RunCheck(output_.json, pipeline, *OpenDestination(pipeline.options, wrap_store)) ? 0 : 1;
    }
    if (reconcile_->parsed()) {
      const auto read = [this] { return PipelineOf(sources_, GivenFlags()); };
      return RunReconcile(reconcile_options_, output_.json, read, wrap_store);
    }
    if (status_->parsed()) return RunStatus(status_request_, Settings(), wrap_store);
    if (maintain_->parsed()) return RunMaintain(maintain_request_, Settings(), wrap_store);
    if (replay_->parsed()) {
      RunReplay(replay_arguments_, GivenFlags(), wrap_store);
    } else if (state_->parsed()) {
      RunState(state_request_, Settings(), wrap_store);
    } else if (singer_->parsed() && singer_about_) {
      PrintResult(AboutTarget(singer_about_format_));
    } else if (singer_->parsed()) {
      UseSingerLogStyle();
      const auto read = [this] { return PipelineOfLoad({singer_input_}, ReadSingerSettings(singer_settings_)); };
      return RunLoad({}, read, wrap_store);
    } else if (!app_.get_subcommands().empty()) {
      const Options options = Settings();
      const std::unique_ptr<Destination> destination = OpenDestination(options, wrap_store);
      if (show_->parsed()) RunShow(show_request_, *destination);
      if (abandon_->parsed()) RunAbandon(abandoned_table_, *destination, options.run);
    } else {
      LogLine(app_.help());
      return 2;
    }
    return 0;
  }

 private:
  // Only the command that is named gets its options, as making them all takes longer than a small load.
  CLI::App* AddCommand(std::string name, std::string description, void (CommandLine::*add_options)()) {
    return app_.add_subcommand(std::move(name), std::move(description))
        ->preparse_callback([this, add_options](size_t /*arguments_left*/) { (this->*add_options)(); });
  }

  void AddLoadOptions() {
    load_
        ->add_option("source", sources_,
                     "Files, folders or globs, - for standard input, or the URL of a database or of Kafka")
        ->required();
    AddSettings(*load_, /*destination_only=*/false);
    AddLoadOutputOptions(*load_);
  }

  void AddRunOptions() {
    run_->add_option("pipeline", pipeline_file_, "A YAML file; the flags outrank its options")->required();
    AddSettings(*run_, /*destination_only=*/false);
    AddLoadOutputOptions(*run_);
  }

  void AddLoadOutputOptions(CLI::App& command) {
    command.add_flag("--json", output_.json, "Print one line of JSON for each load")->group("Output");
    command.add_flag("--show", output_.show, "Print the first rows of each table afterwards")->group("Output");
  }

  void AddSingerOptions() {
    singer_->set_version_flag("--version", TargetVersionLine());
    singer_
        ->add_option("--config", singer_settings_,
                     "JSON file of settings, or ENV for those in the environment; may be repeated")
        ->option_text("FILE")
        ->allow_extra_args(false);
    singer_->add_flag("--about", singer_about_, "Describe the target and its settings");
    singer_->add_option("--format", singer_about_format_, "How --about prints (default: text)")
        ->transform(CLI::IsMember({"text", "json", "markdown"}, CLI::ignore_case));
    singer_->add_option("--input", singer_input_, "File of Singer messages (default: standard input)")
        ->option_text("FILE");
  }

  void AddCheckOptions() {
    check_->add_option("source", sources_,
                       "As for load, or a pipeline file; leave it out to check --table or --schema");
    AddSettings(*check_, /*destination_only=*/false);
    check_->add_flag("--json", output_.json, "Print the findings as one line of JSON")->group("Output");
  }

  void AddReconcileOptions() {
    reconcile_->add_option("source", sources_, "As for load, or a pipeline file")->required();
    reconcile_->add_flag("--rows", reconcile_options_.compares_rows, "Compare whole rows, and not only keys");
    reconcile_->add_flag("--fix", reconcile_options_.fixes, "Repair the rows that differ, as one load");
    AddSettings(*reconcile_, /*destination_only=*/false);
    reconcile_->add_flag("--json", output_.json, "Print the findings as one line of JSON")->group("Output");
  }

  void AddStateOptions() {
    state_->add_option("action", state_request_.action, "What to do with the checkpoints")
        ->required()
        ->check(CLI::IsMember({"show", "reset", "drop"}));
    state_->add_option("table", state_request_.table, "SCHEMA.NAME")->required();
    state_->add_option("--source", state_request_.source, "For drop: the database (default: the stored address)")
        ->option_text("URL");
    state_->add_flag("--leave-source", state_request_.leaves_source, "For drop: remove nothing from the database")
        ->excludes("--source");
    AddSettings(*state_, /*destination_only=*/true);
    state_->add_flag("--json", state_request_.json, "Print one line of JSON")->group("Output");
  }

  void AddShowOptions() {
    show_->add_option("table", show_request_.table, "SCHEMA.NAME; leave it out to list the tables");
    show_->add_option("--format", show_request_.format, "How to print (default: table)")
        ->check(CLI::IsMember({"table", "jsonl", "csv"}));
    show_->add_option("--limit", show_request_.limit, "Rows to print (default: 20 as a table, else all)")
        ->check(CLI::NonNegativeNumber.description(""));
    show_->add_option("--version", show_request_.version, "An earlier version of the table")
        ->check(CLI::NonNegativeNumber.description(""))
        ->needs("table");
    AddSettings(*show_, /*destination_only=*/true);
  }

  void AddReplayOptions() {
    replay_->add_option("TABLE", replay_arguments_.table, "SCHEMA.NAME")->required();
    replay_->add_option("--from", replay_arguments_.request.from, "Start from the table as it was before this load")
        ->option_text("ID")
        ->required();
    replay_->add_option("--skip", replay_arguments_.request.skipped, "Leave this load out; may be repeated")
        ->option_text("ID")
        ->allow_extra_args(false);
    replay_->add_flag("--json", replay_arguments_.json, "Print one line of JSON, as load does")->group("Output");
    AddSettings(*replay_, /*destination_only=*/false);
    for (const OptionSpec& spec : OptionTable()) {
      if (!AppliesToReplay(spec)) replay_->get_option("--" + spec.name)->group("");
    }
  }

  void AddAbandonOptions() {
    abandon_->add_option("table", abandoned_table_, "SCHEMA.NAME")->required();
    AddSettings(*abandon_, /*destination_only=*/true);
  }

  void AddMaintainOptions() {
    Upkeep& upkeep = maintain_request_.upkeep;
    const auto add_age = [&](const std::string& flag, auto& age_ms, const std::string& help) {
      const auto set = [flag, &age_ms](const std::string& value) {
        try {
          age_ms = ParseAgeMillis(value);
        } catch (const Error& error) {
          throw CLI::ValidationError(flag, error.what());
        }
      };
      maintain_->add_option_function<std::string>(flag, set, help)->option_text("TIME");
    };
    maintain_->add_option("table", maintain_request_.tables, "SCHEMA.NAME (default: all that lakeload has loaded)");
    maintain_->add_option("--schema", maintain_request_.schema, "The schema of the tables")->option_text("NAME");
    add_age("--retain", upkeep.retention_ms, "Keep earlier versions this long (default: the table's setting, or 7d)");
    add_age("--retain-changes", upkeep.changes_ms, "Keep what a replay of a load needs this long (default: 7d)");
    add_age("--abandoned-after", upkeep.abandoned_ms, "Delete files that nothing names at this age (default: 7d)");
    maintain_->add_flag("--force", upkeep.force, "Allow a --retain or an --abandoned-after below its default");
    maintain_->add_flag("--dry-run", upkeep.dry_run, "Print what would be done; write nothing");
    AddSettings(*maintain_, /*destination_only=*/true, /*also=*/"memory");
    maintain_->add_flag("--json", maintain_request_.json, "Print one line of JSON")->group("Output");
  }

  void AddStatusOptions() {
    status_->add_option("table", status_request_.tables, "SCHEMA.NAME (default: all that lakeload has loaded)");
    status_->add_option("--schema", status_request_.schema, "The schema of the tables")->option_text("NAME");
    AddSettings(*status_, /*destination_only=*/true);
    status_->add_flag("--json", status_request_.json, "Print one line of JSON")->group("Output");
    status_->add_flag("--prometheus", status_request_.prometheus, "Print metrics in Prometheus's text format")
        ->group("Output")
        ->excludes("--json");
  }

  void AddSettings(CLI::App& command, bool destination_only, std::string_view also = "") {
    static const Names headings = {"Destination", "Source", "Table", "Run"};
    for (const OptionSpec& spec : OptionTable()) {
      if (destination_only && spec.group != OptionSpec::Group::kDestination && spec.name != also) continue;
      CLI::Option* option =
          spec.placeholder.empty() ? command.add_flag("--" + spec.name) : command.add_option("--" + spec.name);
      option->description(spec.help)->group(headings[std::to_underlying(spec.group)]);
      if (!spec.placeholder.empty()) option->option_text(spec.placeholder);
      if (spec.is_list) option->take_all();
      given_.emplace_back(&spec, option);
    }
  }

  Flags GivenFlags() const {
    Flags flags;
    for (const auto& [spec, option] : given_) {
      if (option->count() == 0) continue;
      flags.push_back(
          {spec, spec->placeholder.empty() ? Names{option->as<bool>() ? "true" : "false"} : option->results()});
    }
    return flags;
  }

  Options Settings() const { return OptionsOf(GivenFlags()); }

  CLI::App app_{"Lands data in Delta Lake tables. Any run can be killed, repeated or fed out of order.", "lakeload"};
  CLI::App* load_ =
      AddCommand("load", "Load a database, Singer streams, Debezium events, or Parquet, Arrow, CSV and JSON Lines",
                 &CommandLine::AddLoadOptions);
  CLI::App* run_ = AddCommand("run", "Load the tables of a pipeline file", &CommandLine::AddRunOptions);
  CLI::App* singer_ =
      AddCommand("singer", "Run as a Singer target, as target-databricks does", &CommandLine::AddSingerOptions);
  CLI::App* check_ =
      AddCommand("check", "Try the credentials and privileges that a load needs", &CommandLine::AddCheckOptions);
  CLI::App* reconcile_ =
      AddCommand("reconcile", "Compare tables with their source, and repair them", &CommandLine::AddReconcileOptions);
  CLI::App* state_ = AddCommand("state", "Show, reset or drop a table's checkpoints", &CommandLine::AddStateOptions);
  CLI::App* status_ = AddCommand("status", "Show each table's last load, its lag, and what needs attention",
                                 &CommandLine::AddStatusOptions);
  CLI::App* show_ = AddCommand("show", "Print a table's rows, or list the tables", &CommandLine::AddShowOptions);
  CLI::App* maintain_ = AddCommand("maintain", "Compact tables, and delete the files that nothing needs",
                                   &CommandLine::AddMaintainOptions);
  CLI::App* replay_ = AddCommand("replay", "Rebuild a table from its kept changes, corrected or without a load",
                                 &CommandLine::AddReplayOptions);
  CLI::App* abandon_ =
      AddCommand("abandon", "Give up a table's sealed load that cannot be applied", &CommandLine::AddAbandonOptions);
  std::vector<std::pair<const OptionSpec*, const CLI::Option*>> given_;
  Names sources_;
  LoadOutput output_;
  std::string pipeline_file_;
  Names singer_settings_;
  std::string singer_input_ = "-";
  bool singer_about_ = false;
  std::string singer_about_format_ = "text";
  ops::ReconcileOptions reconcile_options_;
  StateRequest state_request_;
  StatusRequest status_request_;
  ShowRequest show_request_;
  MaintainRequest maintain_request_;
  ReplayArguments replay_arguments_;
  std::string abandoned_table_;
};

}  // namespace

int RunCommandLine(int argc, char** argv, const StoreWrapper& wrap_store) {
  try {
    PrepareProcess();
    std::string command = "singer";
    std::vector<char*> arguments(argv, argv + argc);
    if (argc > 0 && std::filesystem::path(argv[0]).filename() == kTargetName)
      arguments.insert(arguments.begin() + 1, command.data());
    return CommandLine().Run(static_cast<int>(arguments.size()), arguments.data(), wrap_store);
  } catch (const std::exception& failure) {
    const Error error = Error::From(failure);
    LogLine(error.what(), LogLevel::kError);
    return error.exit_code();
  }
}

}  // namespace lakeload
