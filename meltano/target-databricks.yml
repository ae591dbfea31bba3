# meltano add --plugin-type loader target-databricks --from-ref meltano/target-databricks.yml
#
# Meltano runs the target-databricks on PATH. To have Meltano install it, add a pip_url: the wheel's path, or a git URL.
# Keep the name, under which Meltano saves the bookmarks. Defaults are the target's own, so none is repeated as a value.
name: target-databricks
namespace: target_databricks
variant: lakeload
label: Databricks
description: Loads Delta Lake tables, on Databricks or in a folder, with lakeload.
executable: target-databricks
capabilities:
- about
- activate-version
- batch
- hard-delete
- schema-flattening
- soft-delete
- stream-maps
- structured-logging
settings_group_validation:
- [server_hostname, http_path, access_token]
- [server_hostname, http_path, auth_type, client_id, client_secret]
- [destination]
settings:
- name: server_hostname
  label: Server hostname
  kind: string
  description: The workspace's host name.
- name: http_path
  label: HTTP path
  kind: string
  description: The SQL warehouse, as /sql/1.0/warehouses/ID.
- name: catalog
  label: Catalog
  kind: string
  description: The catalog of the tables. By default, the warehouse's.
- name: auth_type
  label: Auth type
  kind: options
  options:
  - label: Personal access token
    value: pat
  - label: OAuth, machine to machine
    value: oauth_m2m
  description: How to sign in. By default, pat.
- name: access_token
  label: Access token
  kind: string
  sensitive: true
  description: The token, for pat.
- name: client_id
  label: Client ID
  kind: string
  description: The service principal, for oauth_m2m.
- name: client_secret
  label: Client secret
  kind: string
  sensitive: true
  description: Its secret.
- name: destination
  label: Destination
  kind: string
  description: A folder or a Databricks URL, in place of the settings above. Keep secrets out of it.
- name: default_target_schema
  label: Default target schema
  kind: string
  description: The schema of the tables. By default, it comes from each stream's name.
- name: schema_creation_parameters
  label: Schema creation parameters
  kind: object
  description: For new schemas. Its retention_days says how long dropped tables are kept.
- name: staging
  label: Staging
  kind: string
  description: Where rows are staged. By default, in the volume meltano_staging.
- name: landing_table
  label: Landing table
  kind: string
  description: SCHEMA.NAME of a table that keeps every change too. A * stands for the table's name.
- name: load_method
  label: Load method
  kind: options
  options:
  - label: Upsert
    value: upsert
  - label: Append only
    value: append-only
  - label: Overwrite
    value: overwrite
  description: By default, upsert, which appends a stream that has no key.
- name: load_id
  label: Load ID
  kind: string
  description: Names the run, so that it lands once.
- name: force
  label: Force
  kind: boolean
  description: Loads what would be skipped or refused as a rerun.
- name: batch_size_rows
  label: Batch size rows
  kind: integer
  description: Commits at the first STATE after this many rows. By default, 1000000.
- name: commit_seconds
  label: Commit seconds
  kind: integer
  description: Commits at the first STATE after a row has waited this long. By default, 60.
- name: memory
  label: Memory
  kind: string
  description: The memory to work in. By default, 512MiB.
- name: validate_records
  label: Validate records
  kind: boolean
  description: Checks records against their stream's schema. On by default.
- name: add_record_metadata
  label: Add record metadata
  kind: boolean
  description: Adds the _sdc columns, which ACTIVATE_VERSION needs.
- name: hard_delete
  label: Hard delete
  kind: boolean
  description: Removes deleted and purged rows, in place of setting _sdc_deleted_at.
- name: process_activate_version_messages
  label: Process activate version messages
  kind: boolean
  description: Purges the rows of older versions. On by default.
- name: allow_empty
  label: Allow empty
  kind: boolean
  description: Lets a stream with no records empty its table.
- name: trust_end_of_input
  label: Trust end of input
  kind: boolean
  description: Overwrites and purges even if the last state shows a stream unfinished.
- name: stream_maps
  label: Stream maps
  kind: object
  description: Renames, filters and computes streams and properties.
- name: stream_map_config
  label: Stream map config
  kind: object
  description: Values that the maps' expressions read as config.
- name: faker_config
  label: Faker config
  kind: object
  description: Accepted, but an expression that uses fake is refused.
- name: flattening_enabled
  label: Flattening enabled
  kind: boolean
  description: Makes columns of nested properties. It needs flattening_max_depth.
- name: flattening_max_depth
  label: Flattening max depth
  kind: integer
  description: How many levels are flattened.
- name: flattening_max_key_length
  label: Flattening max key length
  kind: integer
  description: The longest name of a flattened column. By default, 255.
- name: flattening_separator
  label: Flattening separator
  kind: string
  description: What joins the parts of a flattened column's name. By default, two underscores.
- name: batch_config
  label: Batch config
  kind: object
  description: Its storage.root is where BATCH files are looked for.
- name: clean_up_batch_files
  label: Clean up batch files
  kind: boolean
  description: Deletes Arrow BATCH files once their rows are committed. On by default.
- name: on_error
  label: On error
  kind: options
  options:
  - {label: Fail, value: fail}
  - {label: Reject, value: reject}
  description: What a bad record does. By default, it fails the run.
- name: max_rejects
  label: Max rejects
  kind: integer
  description: A load with more bad records than this fails after all. By default, 1000.
- name: max_delete
  label: Max delete
  kind: string
  description: Refuses a load that would delete more of a table's rows, such as 10%.
- name: expect_rows
  label: Expect rows
  kind: integer
  description: Exits 3 if a run brings a table fewer records.
- name: expect_change
  label: Expect change
  kind: boolean
  description: Exits 3 if a run changes no row of a table.
- name: expect_fresh
  label: Expect fresh
  kind: string
  description: Exits 3 if no row of a table has changed for this long, such as 26h.
- name: expect_volume
  label: Expect volume
  kind: string
  description: Exits 3 if the day's changes are this many times off the weekday's usual, such as 2.5.
- name: pipeline_name
  label: Pipeline name
  kind: string
  description: What the audit calls this job.
- name: audit
  label: Audit
  kind: boolean
  description: Records each load in the audit table. On by default.
- name: audit_schema
  label: Audit schema
  kind: string
  description: The schema of the audit table. By default, lakeload.
- name: webhook
  label: Webhook
  kind: string
  sensitive: true
  description: A URL to post failed loads and expectations to.
- name: streams
  label: Streams
  kind: object
  description: Table options, by a stream's name or a glob.
