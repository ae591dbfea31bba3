#include "config/singer_setting_table.h"

namespace lakeload {

const std::vector<SingerSetting>& SingerSettingTable() {
  static const std::vector<SingerSetting> table = {
      {"server_hostname", "string", "The Databricks workspace's host name"},
      {"http_path", "string", "The SQL warehouse's path, /sql/1.0/warehouses/ID"},
      {"auth_type", "string", "How to sign in", "pat", "", {"pat", "oauth_m2m"}},
      {.name = "access_token", .type = "string", .description = "A personal access token, for pat", .is_secret = true},
      {"client_id", "string", "A service principal's client id, for oauth_m2m"},
      {.name = "client_secret", .type = "string", .description = "Its secret", .is_secret = true},
      {"catalog", "string", "The catalog to load into, if not the warehouse's default"},
      {"destination", "string", "A folder or a Databricks URL, in place of the settings above", nullptr, "dest"},
      {"default_target_schema", "string", "The schema for every table, in place of that in the stream's name", nullptr,
       "schema"},
      {"schema_creation_parameters", "object",
       "Its retention_days is how long a new schema keeps dropped tables: 0, or 7 to 30"},
      {"staging", "string", "Where files and ledgers are staged, if not in the volume meltano_staging", nullptr,
       "staging"},
      {"landing_table", "string", "A table that keeps every change too; * is the table's name", nullptr,
       "landing-table"},
      {"load_method", "string", "How records become rows", "upsert", "", {"upsert", "append-only", "overwrite"}},
      {"load_id", "string", "Names the run, so that it lands once however often it is repeated", nullptr, "load-id"},
      {"force", "boolean", "Load what would be skipped or refused as a rerun", false, "force"},
      {"batch_size_rows", "integer", "Commit after this many rows", 1'000'000, "commit-rows"},
      {"commit_seconds", "integer", "Commit when the oldest row has waited this long", 60, "commit-seconds"},
      {"memory", "string", "Memory to plan for", "512MiB", "memory"},
      {"validate_records", "boolean", "Check records against their stream's schema", true},
      {"add_record_metadata", "boolean", "Add the _sdc_ columns, which ACTIVATE_VERSION needs", false,
       "add-record-metadata"},
      {"hard_delete", "boolean", "Remove deleted and purged rows, instead of setting _sdc_deleted_at", false},
      {"process_activate_version_messages", "boolean", "Purge the rows of versions before the activated one", true},
      {"allow_empty", "boolean", "Let a stream with no records empty its table", false, "allow-empty"},
      {"trust_end_of_input", "boolean", "Overwrite or purge although the last state shows a stream unfinished", false,
       "trust-end-of-input"},
      {"stream_maps", "object", "Filter, compute, hash, drop and rename", nullptr, "stream-maps"},
      {"stream_map_config", "object", "What the maps' expressions know as config", nullptr, "stream-map-config"},
      {"faker_config", "object", "Accepted, but an expression that uses fake is refused"},
      {"flattening_enabled", "boolean", "Make columns of the members of nested objects", false},
      {"flattening_max_depth", "integer", "How many levels to flatten", nullptr, "flattening-max-depth"},
      {"flattening_max_key_length", "integer", "Flat names of this length are shortened", 255,
       "flattening-max-key-length"},
      {"flattening_separator", "string", "What joins the parts of a flat name", "__", "flattening-separator"},
      {"batch_config", "object", "Its storage.root is where BATCH files are looked for"},
      {"clean_up_batch_files", "boolean", "Delete Arrow BATCH files once they are loaded", true},
      {"on_error",
       "string",
       "What a bad record does: fail the run, or go to the table's rejects",
       "fail",
       "on-error",
       {"fail", "reject"}},
      {"max_rejects", "integer", "A load with more bad records than this fails after all", 1000, "max-rejects"},
      {"pipeline_name", "string", "What the audit calls this job", nullptr, "pipeline-name"},
      {"audit", "boolean", "Record each load in the table audit", true},
      {"audit_schema", "string", "The schema of that table", "lakeload", "audit-schema"},
      {.name = "webhook",
       .type = "string",
       .description = "A URL to post failed loads and expectations to",
       .option = "webhook",
       .is_secret = true},
      {"streams", "object", "Table options by stream name or glob, such as mode, key, order_by and types"},
  };
  return table;
}

std::string VariableOf(const SingerSetting& setting) { return "TARGET_DATABRICKS_" + Upper(setting.name); }

}  // namespace lakeload
