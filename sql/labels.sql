-- From labels as given (the columns of layout.labels) to one label for each shot and concept.

-- The videos that can carry labels. A replaced one keeps its labels, until they pass to a live video with the same
-- pictures.
CREATE VIEW stored.label_videos WITH (DEFER_BINDING) AS
SELECT video_id, fingerprint, duration_s, collection
FROM stored.videos AS video
WHERE NOT replaced
   OR NOT EXISTS (FROM stored.videos AS live WHERE live.fingerprint = video.fingerprint AND NOT live.replaced);

-- Every shot that each label reaches. A time range reaches the shots whose keyframe it covers; if none, the shot
-- that it overlaps most. A label that names a shot is as narrow as a moment, and reaches the same time in the dubs of
-- its collection. Once that shot is gone, it is a range.
--
-- A range is overruled in a shot if the user later said the opposite of the time by which it got there, or of a shot
-- that it was a part of. That holds even if the later label reaches other shots, as it may after a new division.
CREATE MACRO label_hits(given) AS TABLE
WITH
    target_videos AS MATERIALIZED (FROM stored.label_videos SEMI JOIN query_table(given) USING (fingerprint)),
    target_shots AS MATERIALIZED (
        SELECT shot_id, video_id, start_s, end_s, keyframe_s, fingerprint, collection
        FROM stored.shots JOIN target_videos USING (video_id)
    ),
    video_labels AS MATERIALIZED (
        SELECT
            video.video_id, shot_id, concept, label, coalesce(import_id, 0) AS import_id, sequence, start_s, end_s,
            within_s, least(end_s, duration_s) AS until_s,
            if(named.video_id IS NULL, coalesce(width_s, until_s - start_s), 0) AS given_width_s,
            named.video_id IS NOT DISTINCT FROM video.video_id AS is_named
        FROM query_table(given)
        JOIN target_videos AS video USING (fingerprint)
        LEFT JOIN (SELECT fingerprint, shot_id, video_id, collection FROM target_shots) AS named
            USING (fingerprint, shot_id)
        WHERE coalesce(named.collection, video.collection) = video.collection
    ),
    range_hits AS MATERIALIZED (
        SELECT
            span.* REPLACE (shot.shot_id AS shot_id),
            shot.keyframe_s >= span.start_s AND shot.keyframe_s < span.end_s AS covers,
            if(covers, shot.keyframe_s, (span.start_s + until_s) / 2) AS reached_at_s
        FROM (FROM video_labels WHERE NOT is_named) AS span
        JOIN target_shots AS shot
          ON shot.video_id = span.video_id AND shot.start_s <= span.end_s AND shot.end_s >= span.start_s
        QUALIFY covers OR 1 = row_number() OVER (
            PARTITION BY span.sequence, span.video_id
            ORDER BY covers DESC, least(span.end_s, shot.end_s) - greatest(span.start_s, shot.start_s) DESC,
                     shot.start_s DESC
        )
    ),
    overruled_hits AS (
        SELECT DISTINCT hit.shot_id, hit.sequence, true AS overruled
        FROM range_hits AS hit SEMI JOIN video_labels AS later
          ON later.video_id = hit.video_id AND later.concept = hit.concept AND later.label = 1 - hit.label
         AND (
             (later.start_s <= hit.reached_at_s AND later.end_s > hit.reached_at_s)
             OR (later.within_s[1] <= hit.start_s AND hit.start_s < later.within_s[2] AND hit.until_s <= later.within_s[2]
                 AND [hit.start_s, hit.until_s] != later.within_s)
         )
         AND (later.import_id > hit.import_id OR (later.shot_id IS NOT NULL AND later.sequence > hit.sequence))
    )
SELECT shot_id, concept, label, import_id, given_width_s AS width_s, sequence, start_s, end_s, false AS overruled
FROM video_labels WHERE is_named
UNION ALL
SELECT shot_id, concept, label, import_id, given_width_s, sequence, start_s, until_s, overruled IS NOT NULL
FROM range_hits LEFT JOIN overruled_hits USING (shot_id, sequence);

-- A later import or click beats an earlier one. Within an import, a narrower label beats a wider, then a later row.
CREATE MACRO resolve_labels(given) AS TABLE
SELECT shot_id, concept, arg_max(label, (import_id, -round(width_s, 6), sequence)) AS label
FROM label_hits(given)
WHERE NOT overruled
GROUP BY shot_id, concept;

CREATE VIEW labels WITH (DEFER_BINDING) AS FROM resolve_labels('stored.labels');
