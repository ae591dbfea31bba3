#pragma once

#include <string_view>

namespace lakeload::databricks {

// The last expressions of a FoldQuery, from `inherited` to `verdicts`. It fills in the terms that start with "$".
// `op` is 0 for an upsert. An `image` is what two events of a key must share to be alike, besides being deletes or not.

// Only a key's newest event has a verdict. `was` is its stored row.
inline constexpr std::string_view kUpsertSql = R"(, ranked AS (
SELECT *,
  last_value(CASE WHEN place = $stored THEN named_struct('deletes', op > 0, 'image', $image) END, true) OVER so_far AS was,
  max(CASE WHEN place = $hidden THEN pos END) OVER so_far AS tombstone,
  bool_or(place = $stored OR op <> 1) OVER so_far AS has_image,
  bool_or(place = $staged) OVER so_far AS has_staged,
  bool_or(is_orphan) OVER so_far AS orphan,
  lead(place) OVER in_order IS NULL AS is_newest
FROM inherited
WINDOW in_order AS (PARTITION BY $key ORDER BY $order),
  so_far AS (PARTITION BY $key ORDER BY $order ROWS UNBOUNDED PRECEDING)
), swept AS (
SELECT *,
  op = 0 AND ($is_truncated OR ($purges AND NOT has_staged)) AS is_swept,
  CASE WHEN op > 0 THEN t WHEN $is_truncated THEN $truncation_time WHEN NOT has_staged THEN $purge_time END AS since
FROM ranked WHERE is_newest
), folded AS (
SELECT *,
  op > 0 OR is_swept AS flag,
  (op = 0 AND NOT is_swept) OR ($is_soft AND (has_image OR NOT $hides_unseen)) AS has_row
FROM swept
), actions AS (
SELECT *,
  has_row AND (place = $staged OR is_swept) AND NOT (was.deletes <=> flag AND was.image <=> $image) AS writes,
  NOT has_row AND was IS NOT NULL AS removes,
  $has_hidden AND place = $staged AND op > 0 AND NOT has_row AND NOT (tombstone <=> pos) AS hides
FROM folded
), verdicts AS (
SELECT *,
  CASE WHEN place < $staged OR is_swept OR NOT (writes OR removes OR hides) THEN NULL
    WHEN op > 0 THEN 'deleted' WHEN was.deletes <=> false THEN 'updated' ELSE 'inserted' END AS outcome,
  is_swept AND was.deletes <=> false AS purges
FROM actions
))";

// - tied: a key that a full refresh has is back, even with the position that it had when it was purged; and a new epoch
//   tells the source's past again, so only its last change counts.
// - steps: the event that counts at each position, with the `stored` version and the `hidden` change that were there.
//   Two settled events stay in one version or two, whatever is tracked now.
// - owned: a stored version's row goes on from the step that `opened` it.
// - versions: the steps that continue each other. The last one `shows` the version.
inline constexpr std::string_view kHistorySql = R"(, keyed AS (
SELECT *, $image AS image, $tracked AS tracked,
  lead(place) OVER (PARTITION BY $key ORDER BY $order) IS NULL AS is_last,
  bool_or(place = $staged) OVER (PARTITION BY $key) AS has_staged
FROM inherited
), tied AS (
SELECT *,
  coalesce(lag(pos) OVER in_order = pos AND lag(place) OVER in_order > $truncation
    AND NOT (lag(place) OVER in_order = $stored AND place = $stored), false) AS supersedes
FROM keyed
WHERE NOT ($purges AND is_last AND has_staged AND place = $stored AND id IS NULL)
  AND NOT ($purges AND $has_epochs AND place = $staged AND NOT is_last)
WINDOW in_order AS (PARTITION BY $key ORDER BY $order)
), numbered AS (
SELECT *, count_if(NOT supersedes) OVER (PARTITION BY $key ORDER BY $order ROWS UNBOUNDED PRECEDING) AS step
FROM tied
), superseded AS (
SELECT *,
  first_value(t) OVER so_far AS first_t,
  lead(place) OVER (PARTITION BY $key, step ORDER BY $order) IS NULL AS counts,
  last_value(CASE WHEN id IS NOT NULL THEN named_struct('id', id, 'image', image, 't', t, 'ends', ends) END, true)
    OVER so_far AS stored,
  last_value(CASE WHEN place = $hidden THEN named_struct('deletes', op > 0, 'image', image, 'load', seq) END, true)
    OVER so_far AS hidden
FROM numbered
WINDOW so_far AS (PARTITION BY $key, step ORDER BY $order ROWS UNBOUNDED PRECEDING)
), steps AS (
SELECT *,
  max(first_t) OVER so_far AS shown_t,
  lag(op) OVER in_order <=> 0 AS follows_version,
  lag(image) OVER in_order AS image_before,
  op = 0 AND lag(op) OVER in_order <=> 0 AND CASE WHEN lag(place) OVER in_order < $staged AND place < $staged
    THEN lag(place) OVER in_order = $hidden ELSE lag(tracked) OVER in_order <=> tracked END AS continues,
  coalesce(stored IS NOT NULL OR (NOT hidden.deletes AND hidden.load <> $load), false) AS was_in_version,
  (count(stored) OVER so_far) - CASE WHEN stored IS NULL THEN 0 ELSE 1 END AS old_version
FROM superseded WHERE counts
WINDOW in_order AS (PARTITION BY $key ORDER BY step),
  so_far AS (PARTITION BY $key ORDER BY step ROWS UNBOUNDED PRECEDING)
), owned AS (
SELECT *,
  CASE WHEN step = min(CASE WHEN was_in_version THEN step END) OVER in_old THEN first_value(stored, true) OVER in_old END
    AS opened,
  count_if(NOT continues) OVER (PARTITION BY $key ORDER BY step ROWS UNBOUNDED PRECEDING) AS version,
  lead(shown_t) OVER in_order AS closed_t,
  lead(place) OVER in_order AS closer,
  NOT coalesce(lead(continues) OVER in_order, false) AS ends_version
FROM steps
WINDOW in_order AS (PARTITION BY $key ORDER BY step), in_old AS (PARTITION BY $key, old_version)
), versions AS (
SELECT *,
  first_value(shown_t) OVER whole AS since,
  CASE WHEN closer IS NULL AND $purges AND NOT has_staged THEN greatest(shown_t, $purge_time) ELSE closed_t END AS till,
  last_value(opened, true) OVER whole AS kept,
  op = 0 AND ends_version AS shows,
  coalesce(hidden.deletes = (op > 0) AND hidden.image <=> image, false) AS is_hidden
FROM owned
WINDOW whole AS (PARTITION BY $key, version ORDER BY step ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
), actions AS (
SELECT *,
  shows AND NOT (kept.image <=> image AND kept.t <=> since AND kept.ends <=> till) AS writes,
  CASE WHEN NOT $has_positions THEN CASE WHEN follows_version THEN op = 0 AND image_before <=> image ELSE op > 0 END
    WHEN stored IS NULL THEN is_hidden
    ELSE op = 0 AND stored.image <=> image AND (closer IS NOT NULL OR stored.ends IS NULL) END AS is_repeat
FROM versions
), verdicts AS (
SELECT $values, part, op, first_t AS t, writes, since, till, till IS NULL AS flag, is_orphan AS orphan,
  CASE WHEN shows THEN kept.id ELSE opened.id END AS id,
  opened IS NOT NULL AND (op > 0 OR NOT (kept.id <=> opened.id)) AS removes,
  $has_hidden AND (place IN ($hidden, $staged) OR id IS NOT NULL) AND (op > 0 OR continues OR NOT ends_version)
    AND NOT is_hidden AS hides,
  CASE WHEN place < $staged OR is_repeat THEN NULL WHEN op > 0 THEN 'deleted'
    WHEN follows_version OR stored IS NOT NULL OR hidden.deletes <=> false THEN 'updated' ELSE 'inserted' END AS outcome,
  writes AND kept IS NOT NULL AND kept.ends IS NULL AND coalesce(closer = $truncation, $purges AND NOT has_staged) AS purges
FROM actions
))";

}  // namespace lakeload::databricks
