-- From labels as given (the columns of layout.labels) to one label for each shot and concept.

-- The videos that can carry labels. A replaced one keeps its labels, until they pass to a live video of the same
-- content.
CREATE VIEW stored.label_videos AS
SELECT video_id, fingerprint, duration_s
FROM stored.videos AS video
WHERE NOT replaced
   OR NOT EXISTS (FROM stored.videos AS live WHERE live.fingerprint = video.fingerprint AND NOT live.replaced);

-- Every shot that each label reaches. A time range reaches the shots whose keyframe it covers; if none, the shot
-- that it overlaps most. A label that names a shot is as narrow as a moment, unless that shot is gone.
CREATE MACRO label_hits(given) AS TABLE
WITH label_targets AS MATERIALIZED (
    SELECT shot_id, video_id, start_s, end_s, keyframe_s, fingerprint, duration_s
    FROM stored.shots JOIN (FROM stored.label_videos SEMI JOIN query_table(given) USING (fingerprint)) USING (video_id)
)
SELECT shot_id, concept, label, 0.0 AS width_s, sequence
FROM query_table(given) SEMI JOIN label_targets USING (shot_id)
UNION ALL
SELECT shot_id, concept, label, width_s, sequence
FROM (
    SELECT
        shot.shot_id, shot.video_id, shot.start_s, concept, label, sequence,
        least(span.end_s, shot.duration_s) - span.start_s AS width_s,
        shot.keyframe_s >= span.start_s AND shot.keyframe_s < span.end_s AS covers,
        least(span.end_s, shot.end_s) - greatest(span.start_s, shot.start_s) AS overlap_s
    FROM (FROM query_table(given) ANTI JOIN label_targets USING (shot_id)) AS span
    JOIN label_targets AS shot
      ON shot.fingerprint = span.fingerprint AND shot.start_s <= span.end_s AND shot.end_s >= span.start_s
)
QUALIFY covers OR 1 = row_number() OVER (
    PARTITION BY concept, sequence, video_id ORDER BY covers DESC, overlap_s DESC, start_s DESC
);

-- A narrower label beats a wider one, and a later an earlier.
CREATE MACRO resolve_labels(given) AS TABLE
SELECT shot_id, concept, arg_min(label, (round(width_s, 6), -sequence)) AS label
FROM label_hits(given)
GROUP BY shot_id, concept;

CREATE VIEW labels AS FROM resolve_labels('stored.labels');
